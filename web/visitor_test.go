package web_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// visitor uses the pages as a browser without scripts would, but in this process.
type visitor struct {
	c       *console
	cookies []*http.Cookie
	header  http.Header
}

// visit signs in with a token, or stays anonymous without one.
func (c *console) visit(token string) *visitor {
	c.t.Helper()
	v := &visitor{c: c, header: http.Header{}}
	if token != "" {
		v.do(post, "/sign-in", url.Values{"token": {token}}).want(http.StatusSeeOther)
	}
	return v
}

func (v *visitor) send(method, path string, form url.Values) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://127.0.0.1"+path, strings.NewReader(form.Encode()))
	request.Header = v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range v.cookies {
		request.AddCookie(cookie)
	}
	response := httptest.NewRecorder()
	v.c.router.ServeHTTP(response, request)
	return response
}

func (v *visitor) do(method, path string, form url.Values) *page {
	v.c.t.Helper()
	return v.read(path, v.send(method, path, form))
}

// read parses an answer, and keeps its cookies.
func (v *visitor) read(path string, response *httptest.ResponseRecorder) *page {
	v.c.t.Helper()
	for _, cookie := range response.Result().Cookies() {
		v.cookies = slices.DeleteFunc(v.cookies, func(kept *http.Cookie) bool { return kept.Name == cookie.Name })
		if cookie.MaxAge >= 0 {
			v.cookies = append(v.cookies, cookie)
		}
	}
	root, err := html.Parse(strings.NewReader(response.Body.String()))
	noError(v.c.t, err)
	return &page{response, v, path, root}
}

// open gets a page that must be there.
func (v *visitor) open(path string) *page {
	v.c.t.Helper()
	return v.do(get, path, nil).want(http.StatusOK)
}

// formToken returns what the session's forms carry.
func (v *visitor) formToken() string {
	v.c.t.Helper()
	return attribute(v.open("/sign-in").find("form token", func(n *html.Node) bool { return attribute(n, "name") == "form_token" }), "value")
}

// page is an answer. Its methods find things by their labels and text.
type page struct {
	*httptest.ResponseRecorder
	v    *visitor
	path string
	root *html.Node
}

func (p *page) want(status int, phrases ...string) *page {
	p.v.c.t.Helper()
	if p.Code != status {
		p.v.c.t.Fatalf("%s: status %d, want %d: %.2000s", p.path, p.Code, status, textOf(p.root))
	}
	wantPhrases(p.v.c.t, textOf(p.root), phrases...)
	return p
}

func (p *page) says(phrases ...string) *page {
	p.v.c.t.Helper()
	return p.want(http.StatusOK, phrases...)
}

// shows is [page.says] for what can be read without unfolding anything.
func (p *page) shows(phrases ...string) *page {
	p.v.c.t.Helper()
	wantPhrases(p.v.c.t, p.says().unfolded(), phrases...)
	return p
}

func (p *page) unfolded() string {
	var text strings.Builder
	for n := range p.root.Descendants() {
		if fold := enclosing(n, "details"); n.Type == html.TextNode && (fold == nil || has(fold, "open")) {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

// lacks looks at the markup too.
func (p *page) lacks(phrases ...string) *page {
	p.v.c.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(p.Body.String(), phrase) || strings.Contains(textOf(p.root), phrase) {
			p.v.c.t.Errorf("%s has %q", p.path, phrase)
		}
	}
	return p
}

func (p *page) find(what string, matches func(*html.Node) bool) *html.Node {
	p.v.c.t.Helper()
	for n := range p.root.Descendants() {
		if n.Type == html.ElementNode && matches(n) {
			return n
		}
	}
	p.v.c.t.Fatalf("%s has no %s: %.2000s", p.path, what, textOf(p.root))
	return nil
}

// field returns the first control whose label starts with a text.
func (p *page) field(label string) *html.Node {
	p.v.c.t.Helper()
	return p.find("field "+label, func(n *html.Node) bool {
		return slices.Contains([]string{"input", "textarea", "select"}, n.Data) &&
			strings.HasPrefix(cmp.Or(attribute(n, "aria-label"), textOf(enclosing(n, "label"))), label)
	})
}

func (p *page) fill(label, value string) *page {
	p.v.c.t.Helper()
	set(p.field(label), "value", value, true)
	return p
}

func (p *page) tick(label string, on bool) *page {
	p.v.c.t.Helper()
	box := p.field(label)
	for n := range p.root.Descendants() {
		if attribute(n, "type") == "radio" && attribute(n, "name") == attribute(box, "name") {
			set(n, "checked", "", false)
		}
	}
	set(box, "checked", "", on)
	return p
}

func (p *page) follow(link string) *page {
	p.v.c.t.Helper()
	return p.v.open(attribute(p.find("link "+link, func(n *html.Node) bool { return n.Data == "a" && textOf(n) == link }), "href"))
}

// press submits a button's form, and follows a redirect.
func (p *page) press(label string) *page {
	p.v.c.t.Helper()
	return p.v.do(p.formOf(label)).redirected()
}

func (p *page) redirected() *page {
	p.v.c.t.Helper()
	if p.Code == http.StatusSeeOther {
		return p.v.do(get, p.Header().Get("Location"), nil)
	}
	return p
}

// formOf returns the request that a button sends.
func (p *page) formOf(label string) (method, target string, values url.Values) {
	p.v.c.t.Helper()
	button := p.find("button "+label, func(n *html.Node) bool { return n.Data == "button" && textOf(n) == label })
	form := enclosing(button, "form")
	if id := attribute(button, "form"); id != "" {
		form = p.find("form "+id, func(n *html.Node) bool { return attribute(n, "id") == id })
	}
	values = valuesOf(form)
	if name := attribute(button, "name"); name != "" {
		values.Add(name, attribute(button, "value"))
	}
	target = cmp.Or(attribute(button, "formaction"), attribute(form, "action"), p.path)
	if attribute(form, "method") != "post" {
		path, _, _ := strings.Cut(target, "?")
		return get, path + "?" + values.Encode(), nil
	}
	return post, target, values
}

// valueOf returns what a field would send.
func (p *page) valueOf(label string) string {
	p.v.c.t.Helper()
	field := p.field(label)
	return valuesOf(enclosing(field, "form")).Get(attribute(field, "name"))
}

// row returns the text of the first item of a list that has a phrase.
func (p *page) row(phrase string) string {
	p.v.c.t.Helper()
	return textOf(p.find("row with "+phrase, func(n *html.Node) bool { return n.Data == "li" && strings.Contains(textOf(n), phrase) }))
}

func valuesOf(form *html.Node) url.Values {
	values := url.Values{}
	for n := range form.Descendants() {
		name, value := attribute(n, "name"), attribute(n, "value")
		switch kind := attribute(n, "type"); {
		case name == "" || n.Data == "button":
			continue
		case kind == "checkbox" || kind == "radio":
			if !has(n, "checked") {
				continue
			}
			value = cmp.Or(value, "on")
		case has(n, "value"):
		case n.Data == "textarea" && n.FirstChild != nil:
			value = n.FirstChild.Data
		case n.Data == "select":
			options := slices.DeleteFunc(slices.Collect(n.Descendants()), func(o *html.Node) bool { return o.Data != "option" })
			value = attribute(options[max(0, slices.IndexFunc(options, func(o *html.Node) bool { return has(o, "selected") }))], "value")
		}
		values.Add(name, strings.ReplaceAll(value, "\n", "\r\n"))
	}
	return values
}

func enclosing(n *html.Node, tag string) *html.Node {
	for n != nil && n.Data != tag {
		n = n.Parent
	}
	return n
}

func textOf(n *html.Node) string {
	if n == nil {
		return ""
	}
	var text strings.Builder
	for child := range n.Descendants() {
		if child.Type == html.TextNode {
			text.WriteString(child.Data)
		}
	}
	return squeezed(text.String())
}

func has(n *html.Node, key string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func set(n *html.Node, key, value string, present bool) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
	if present {
		n.Attr = append(n.Attr, html.Attribute{Key: key, Val: value})
	}
}
