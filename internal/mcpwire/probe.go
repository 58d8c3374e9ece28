package mcpwire

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/secret"
)

const (
	// maxAttempts is how often a session is started that the server then forgets.
	maxAttempts = 3
	// A further greeting may take this long, and twice as long as the first one took.
	furtherPatience = 3 * time.Second
)

// probe holds one session after another with a server, and unites what they show. They
// never overlap, because many servers mix up clients that do.
type probe struct {
	// dialer is told whether the server has greeted us before.
	dialer func(further bool) Dialer

	// mask hides the credentials that a local server was started with.
	mask secret.Mask

	greeting jsontext.Value
	// startup is how long that first greeting took.
	startup  time.Duration
	overSSE  bool
	sessions []card.Session
	// ungreeted has, by the greeting's method, why the plain session did not start.
	ungreeted map[string]error

	lists map[card.Kind]*gathered
	apps  gathered
	// size counts the bytes that the observation will hold.
	size int
	// skillsRead and appsRead have the entries and the URIs whose content we have.
	skillsRead, appsRead map[string]bool

	challenge *card.Challenge // the first time that a list asked for sign-in
	err       error           // the first time that one failed in any other way
}

func newProbe(dialer func(further bool) Dialer) *probe {
	p := &probe{dialer: dialer, ungreeted: map[string]error{}, lists: map[card.Kind]*gathered{}, skillsRead: map[string]bool{}, appsRead: map[string]bool{}}
	for _, spec := range card.Lists {
		p.lists[spec.Kind] = &gathered{spec: spec}
	}
	p.apps.spec = resourceList
	return p
}

// runFurther holds another session of an era, unless the plain one showed that there can be none.
func (p *probe) runFurther(ctx context.Context, m manner) {
	err := p.ungreeted[m.method]
	refusal, spoke := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil, spoke && IsRefusal(err) && refusal.Code != jsonrpc.CodeMethodNotFound:
		p.run(ctx, m)
	case mayPass(err):
		p.sessions = append(p.sessions, card.Session{Name: m.name()})
	}
}

// mayPass reports whether a greeting that failed could work at the next probe.
func mayPass(err error) bool {
	return !IsRefusal(err) && challengeIn(err) == nil && !errors.Is(err, errNoVersion) && !errors.Is(err, errNotMCP)
}

// run holds one session, and adds what it showed.
func (p *probe) run(ctx context.Context, m manner) {
	further := p.greeting != nil
	v, err := p.visit(ctx, m)
	for attempt := 1; attempt < maxAttempts && (errors.Is(err, ErrSessionGone) || v.lostSession()); attempt++ {
		v, err = p.visit(ctx, m)
	}
	if err != nil {
		if m.client == plain {
			p.ungreeted[m.method] = err
		}
		if mayPass(err) {
			p.sessions = append(p.sessions, card.Session{Name: m.name()})
		}
		return
	}
	session := card.Session{Name: m.name(), Greeting: v.greeting}
	if !further {
		p.greeting, p.startup, p.overSSE = v.greeting, v.startup, v.overSSE
		p.size += len(v.greeting)
	}
	p.size += len(v.greeting)
	for _, r := range v.readings {
		// A server that is too slow or too frail for more than one session keeps what the first showed.
		if further && r.wasCutShort() && r.Items == nil {
			session.Greeting = nil
		} else {
			p.gather(r)
		}
	}
	if session.Greeting != nil {
		maps.Copy(p.skillsRead, v.skillsRead)
		maps.Copy(p.appsRead, v.appsRead)
	}
	p.sessions = append(p.sessions, session)
}

// visit greets the server and reads what it offers. The error is that of the greeting.
func (p *probe) visit(ctx context.Context, m manner) (visit, error) {
	if ctx.Err() != nil {
		return visit{}, ctx.Err()
	}
	further, started := p.greeting != nil, time.Now()
	s, err := openSession(ctx, p.dialer(further))
	if err != nil {
		return visit{}, err
	}
	defer s.close() //nolint:errcheck // a session may end as it likes
	s.mask = p.mask

	greetingCtx := ctx
	if further {
		var cancel context.CancelFunc
		greetingCtx, cancel = context.WithTimeout(ctx, furtherPatience+2*p.startup)
		defer cancel()
	}
	greeting, err := s.greet(greetingCtx, m)
	if err != nil {
		return visit{}, err
	}
	v := visit{session: s, manner: m, greeting: greeting, startup: time.Since(started), skillsRead: maps.Clone(p.skillsRead), appsRead: maps.Clone(p.appsRead)}
	if remote, ok := s.conn.(*httpConn); ok {
		v.overSSE = remote.legacyTarget() != ""
	}
	v.read(ctx)
	return v, nil
}

func (p *probe) result() (card.Observation, error) {
	if p.greeting == nil {
		return p.failure()
	}
	o := card.Observation{Greeting: p.greeting, Sessions: p.sessions, Lists: map[card.Kind]card.List{}, Apps: p.apps.list(), Challenge: p.challenge}
	for kind, all := range p.lists {
		o.Lists[kind] = all.list()
	}
	return o, p.err
}

// failure gives the best account of a server that never greeted us.
func (p *probe) failure() (card.Observation, error) {
	older, newer := p.ungreeted[MethodInitialize], p.ungreeted[MethodDiscover]
	for _, err := range []error{older, newer} {
		if refusal, ok := errors.AsType[*StatusError](err); ok && refusal.Challenge != nil {
			asked := refusal.Response.Request
			p.overSSE = asked.Method == http.MethodGet && asked.Response == nil
			return card.Observation{Challenge: refusal.Challenge}, nil
		}
	}
	if newer != nil && mayPass(newer) && !mayPass(older) {
		return card.Observation{}, newer // an outage leaves open what the endpoint is
	}
	return card.Observation{}, older
}
