package guard

import "testing"

func TestAHiddenTemplateCoversEveryReading(t *testing.T) {
	for template, uris := range map[string]map[string]bool{
		"secret://keys/{id}": {
			"secret://keys/1": true, "SECRET://Keys/1": true, "secret://keys/": true, "secret://keys/a/b": true,
			"secret://%6beys/1": true, "secret://%256beys/1": true, "secret://keys%2f1": true, "secret:///keys//1": true,
			"secret://keys/x/../1": true, "secret://x/../keys/1": true, "secret://x/%2e%2e/keys/1": true, "secret://./keys/1": true,
			`secret:\\keys\1`: true, "sec\nret://ke\tys/1": true, "secret://me@keys:80/1": true,
			"secret://keystone/1": false, "notes://keys/1": false, "secret://other/1": false,
		},
		"file:///etc/{+path}":       {"file:///etc/a/b": true, "file://localhost/etc/a": true, "file:/etc/a": true, "file:///srv/../etc/a": true, "file:///srv/a": false},
		"db://host/{table}/schema":  {"db://host/t/schema": true, "db://host/t/schema/": true, "db://host/t/schema?x#y": true, "db://host/../t/schema": true, "db://host/t/schema\x00x": true, "db://host/t/rows": false},
		"find://all{?q,n}":          {"find://all": true, "find://all?n=1&q=a b": true, "find://allowed": false},
		"find://all?a={a}&b={b}":    {"find://all?b=1&a=2": true},
		"tree://root{/steps*}":      {"tree://root": true, "tree://root/a/b": true},
		"text://caf%C3%A9/{id}":     {"text://café/1": true, "text://caf%c3%a9/1": true},
		"fixed://one":               {"fixed://one": true, "fixed://one/two": false},
		"broken://a/{path:.*}/more": {"broken://a/anything": true, "other://a": false},
		"{unclosed":                 {"any://thing": true},
		"":                          {"any://thing": true},
	} {
		for uri, want := range uris {
			if got := patternOf(template).covers(readingsOf(uri)); got != want {
				t.Errorf("%q covers %q: got %t", template, uri, got)
			}
		}
	}
}

func FuzzWhatATemplateExpandsToIsCovered(f *testing.F) {
	f.Add("a://b/{c}/d{?e}", "a://b/x%2Fy/d?e=1")
	f.Add("a://{+b}/", "a://x//y/")
	f.Add("a://{b}/{c}/d", "a:////d")
	f.Fuzz(func(t *testing.T, template, uri string) {
		if expandsTo(template, uri) && !patternOf(template).covers(readingsOf(uri)) {
			t.Errorf("%q expands to %q, and does not cover it", template, uri)
		}
	})
}
