package advisories

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/ossf/osv-schema/bindings/go/osvschema"
	"github.com/package-url/packageurl-go"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/launch"
)

// The limits of one record.
const (
	maxRecordBytes = 4 << 20
	maxAliases     = 100
)

// ecosystems gives OSV's name for each type of package that a launcher runs and an API knows.
var ecosystems = map[string]string{
	packageurl.TypeNPM: "npm", packageurl.TypePyPi: "PyPI", packageurl.TypeNuget: "NuGet",
	packageurl.TypeGem: "RubyGems", packageurl.TypeCargo: "crates.io", packageurl.TypeGolang: "Go",
}

var validID = regexp.MustCompile(`^[A-Za-z0-9][\w.:-]{0,99}$`)

// readRecord reads one OSV record. With an error, a record that has an id still holds all that could be read.
func readRecord(text []byte) (advisory.Record, error) {
	if len(text) > maxRecordBytes {
		return advisory.Record{}, fmt.Errorf("it is larger than %d MiB", maxRecordBytes>>20)
	}
	osv, badTime, err := decodeRecord(text)
	switch {
	case err != nil:
		return advisory.Record{}, fmt.Errorf("it is not an OSV record: %w", err)
	case !validID.MatchString(osv.GetId()):
		return advisory.Record{}, errors.New("it is not an OSV record: it has no valid id")
	case osv.GetModified() == nil && osv.GetWithdrawn() == nil && len(osv.GetAffected()) == 0:
		return advisory.Record{}, fmt.Errorf("%s is not an OSV record: it has neither modified nor affected", osv.GetId())
	}
	record := advisory.Record{Advisory: describe(osv), Modified: lastChange(osv), Withdrawn: osv.GetWithdrawn() != nil}
	if record.Withdrawn {
		return record, badTime
	}
	err = addPackages(&record, osv.GetAffected())
	record.Partial = record.Partial || badTime != nil
	return record, cmp.Or(badTime, err)
}

// clockSkew is how far a source's clock may be ahead of ours.
const clockSkew = 24 * time.Hour

// decodeRecord leaves out a time that is wrong, and says so in badTime: a slip in a date
// must not cost a report of malware, or pass for its withdrawal.
func decodeRecord(text []byte) (osv *osvschema.Vulnerability, badTime, err error) {
	osv = new(osvschema.Vulnerability)
	decode := protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal
	if err := decode(text, osv); err != nil {
		if decode(withoutBadTimes(text), osv) != nil {
			return nil, nil, err
		}
		badTime = errors.New("a time is not written as in 2026-09-25T00:00:00Z")
	}
	if at := osv.GetWithdrawn(); at != nil && at.AsTime().IsZero() {
		osv.Withdrawn = nil // as a program in Go writes "never"
	} else if at != nil && time.Until(at.AsTime()) > clockSkew {
		osv.Withdrawn, badTime = nil, errors.New("it is withdrawn at a time that has not come")
	}
	return osv, badTime, nil
}

// withoutBadTimes returns nothing for a text that is no object.
func withoutBadTimes(text []byte) []byte {
	var members map[string]jsontext.Value
	if json.Unmarshal(text, &members) != nil {
		return nil
	}
	for _, name := range []string{"modified", "published", "withdrawn"} {
		if json.Unmarshal(members[name], new(time.Time)) != nil {
			delete(members, name)
		}
	}
	rest, _ := json.Marshal(members) // they have just been read as JSON
	return rest
}

func describe(osv *osvschema.Vulnerability) advisory.Advisory {
	a := advisory.Advisory{ID: osv.GetId(), Summary: oneLine(cmp.Or(osv.GetSummary(), osv.GetDetails())), Severity: severityOf(osv)}
	a.Aliases = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(osv.GetAliases()))), func(alias string) bool { return !validID.MatchString(alias) })
	malwareID := a.MalwareID()
	if len(a.Aliases) > maxAliases {
		a.Aliases = a.Aliases[:maxAliases]
		if a.MalwareID() != malwareID {
			a.Aliases[0] = malwareID
		}
	}
	if malwareID != "" {
		a.Malware, a.Severity = true, advisory.Critical
	}
	return a
}

// lastChange counts a withdrawal as a change, since people forget to.
func lastChange(osv *osvschema.Vulnerability) (last time.Time) {
	if osv.GetModified() != nil {
		last = osv.GetModified().AsTime()
	}
	if at := osv.GetWithdrawn(); at != nil && at.AsTime().After(last) {
		last = at.AsTime()
	}
	return last
}

// addPackages returns the first thing that it had to leave out.
func addPackages(record *advisory.Record, all []*osvschema.Affected) (first error) {
	record.Packages = map[string]advisory.Affected{}
	for _, entry := range all {
		pkg, err := packageOf(entry.GetPackage())
		if pkg.ID != "" {
			affected := record.Packages[pkg.Name()]
			err = addReleases(&affected, pkg, entry)
			namesSome := len(affected.Versions)+len(affected.Spans) > 0
			affected.Unclear = affected.Unclear || record.Malware && (err != nil || !namesSome)
			if namesSome || affected.Unclear {
				record.Packages[pkg.Name()] = affected
			}
			if !namesSome && err == nil && len(entry.GetRanges()) == 0 {
				first = cmp.Or(first, fmt.Errorf("it names no release of %s: give versions or ranges", pkg.Name()))
			}
		}
		record.Partial, first = record.Partial || err != nil, cmp.Or(first, err)
	}
	return first
}

// packageOf returns the zero package for one of a kind that no launcher runs.
func packageOf(named *osvschema.Package) (launch.Package, error) {
	base, _, _ := strings.Cut(named.GetEcosystem(), ":")
	for kind, ecosystem := range ecosystems {
		if !strings.EqualFold(base, ecosystem) || named.GetName() == "" {
			continue
		}
		purl := packageurl.PackageURL{Type: kind, Name: named.GetName()}
		if slash := strings.LastIndexByte(purl.Name, '/'); slash >= 0 {
			purl.Namespace, purl.Name = purl.Name[:slash], purl.Name[slash+1:]
		}
		pkg, err := launch.ParsePackage(purl.ToString())
		if err != nil {
			return pkg, fmt.Errorf("%s is no name of a package", card.Quote(named.GetName()))
		}
		if byURL, err := launch.ParsePackage(named.GetPurl()); err == nil && byURL.Name() == pkg.Name() {
			return byURL, nil
		}
		return pkg, nil
	}
	if named.GetPurl() == "" {
		if base == "" && named.GetName() != "" {
			return launch.Package{}, fmt.Errorf("the package %s has no ecosystem", card.Quote(named.GetName()))
		}
		return launch.Package{}, nil
	}
	pkg, err := launch.ParsePackage(named.GetPurl())
	if kind := kindOf(pkg.Name()); ecosystems[kind] == "" && kind != packageurl.TypeDocker && kind != packageurl.TypeOCI {
		return launch.Package{}, err
	}
	return pkg, nil
}

func kindOf(purl string) string {
	kind, _, _ := strings.Cut(strings.TrimPrefix(purl, "pkg:"), "/")
	return kind
}
