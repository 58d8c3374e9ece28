package released

import "testing"

// A revocation finds what the release stored by these, and never by a version's content.
func TestTheUpgradeIndexesWhatServersListed(t *testing.T) {
	t.Parallel()
	r := restore(t).start(t)
	for what, query := range map[string]string{
		"confirmed addresses that are not listed": "SELECT count(*) FROM (SELECT server_id, address FROM confirmed_addresses EXCEPT SELECT server_id, address FROM listed_addresses) a",
		"versions whose launches are not known":   `SELECT count(*) FROM versions WHERE launches IS NULL AND position('"kind":"package"' IN content) > 0`,
		"origins without a place":                 "SELECT count(*) FROM revocations WHERE origin_location IS NOT NULL AND place = ''",
		"texts that cannot be read":               `SELECT count(*) WHERE stored_json(convert_to('{"a":"\u0000\uD800\\u0000","b":"c"}', 'UTF8')) ->> 'b' <> 'c'`,
	} {
		if n := r.count(t, query); n != 0 {
			t.Errorf("%d %s", n, what)
		}
	}
	if r.count(t, "SELECT count(*) FROM versions WHERE launches IS NOT NULL") == 0 {
		t.Error("no version has launches")
	}
}
