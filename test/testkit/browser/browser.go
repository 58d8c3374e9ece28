// Package browser drives headless Chromium, which can reach loopback only. It finds
// things by their roles and labels, and uses them with the mouse and the keyboard.
package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// Tab is one open page. Its methods fail the test, so they belong on the test's goroutine.
type Tab struct {
	t    *testing.T
	ctx  context.Context
	base string
	// Status is that of the page to which the last [Tab.Press] led.
	Status int
}

// patience only ends a test that has failed, so it can be generous.
const patience = 5 * time.Minute

// Launch starts a browser for the site at a URL. It lasts as long as the test.
func Launch(t *testing.T, base string) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need.Program(t, "chromium", "chromium-browser", "google-chrome")), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		// No name or address but this one resolves, and no proxy resolves it for us.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	noError(t, chromedp.Do(ctx))
	return &Tab{t: t, ctx: ctx, base: base}
}

// Evaluate returns the value of a script.
func Evaluate[T any](tab *Tab, script string) T {
	tab.t.Helper()
	result, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](script))
	noError(tab.t, err)
	return result
}

// Open goes to a path.
func (tab *Tab) Open(path string) *Tab {
	tab.t.Helper()
	noError(tab.t, chromedp.Do(tab.ctx, chromedp.Navigate(tab.base+path)))
	return tab
}

// Back presses the browser's button, and waits for the page.
func (tab *Tab) Back() *Tab {
	tab.t.Helper()
	_, err := chromedp.RunResponse(tab.ctx, chromedp.Evaluate[chromedp.Void]("history.back()"))
	noError(tab.t, err)
	return tab
}

// Await waits for a page with a phrase, to which a script leads.
func (tab *Tab) Await(phrase string) *Tab {
	tab.t.Helper()
	script := fmt.Sprintf(`document.readyState == "complete" && document.body.innerText.includes(%q)`, phrase)
	registrytest.Eventually(tab.t, "the page says "+phrase, func() bool {
		found, _ := chromedp.Run(tab.ctx, chromedp.Evaluate[bool](script)) // it fails while one page gives way to the next
		return found
	})
	return tab
}

// SignIn signs in to the console with a token.
func (tab *Tab) SignIn(token string) *Tab {
	tab.t.Helper()
	return tab.Open("/sign-in").Fill("Token", token).Press("Sign in")
}

// Text returns what can be read without unfolding anything.
func (tab *Tab) Text() string {
	tab.t.Helper()
	return Evaluate[string](tab, "document.body.innerText")
}

// Says checks that each phrase can be read.
func (tab *Tab) Says(phrases ...string) *Tab {
	tab.t.Helper()
	text := strings.Join(strings.Fields(tab.Text()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			tab.t.Errorf("no %q in: %s", phrase, text)
		}
	}
	return tab
}

// click clicks the first visible element whose name passes a test, in the page's
// content before its navigation.
func (tab *Tab) click(selector, test, name string) chromedp.Action[chromedp.Void] {
	tab.t.Helper()
	point := Evaluate[[]float64](tab, fmt.Sprintf(`((selector, wanted) => {
		const found = [...document.querySelectorAll("main :is(" + selector + ")"), ...document.querySelectorAll(selector)].find(e => {
			const name = (e.ariaLabel || (e.labels?.[0] ?? e).textContent).trim().replace(/\s+/g, " ");
			return e.checkVisibility() && %s;
		});
		if (!found) return [];
		found.scrollIntoView({block: "center", behavior: "instant"});
		const box = found.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(%q, %q)`, test, selector, name))
	if len(point) == 0 {
		tab.t.Fatalf("no %s is named %q in: %s", selector, name, tab.Text())
	}
	return chromedp.MouseClickXY(point[0], point[1])
}

// Press uses a button or link, and waits for the page that it leads to.
func (tab *Tab) Press(name string) *Tab {
	tab.t.Helper()
	response, err := chromedp.RunResponse(tab.ctx, tab.click("button, a", "name == wanted", name))
	noError(tab.t, err)
	tab.Status = int(response.Status)
	return tab
}

// Choose clicks the field whose label starts with a text.
func (tab *Tab) Choose(label string) *Tab {
	tab.t.Helper()
	noError(tab.t, chromedp.Do(tab.ctx, tab.click("input, textarea", "name.startsWith(wanted)", label)))
	return tab
}

// Fill types into the field whose label starts with a text.
func (tab *Tab) Fill(label, value string) *Tab {
	tab.t.Helper()
	if !Evaluate[bool](tab.Choose(label), fmt.Sprintf(`document.execCommand("insertText", false, %q)`, value)) {
		tab.t.Fatalf("cannot type into %q", label)
	}
	return tab
}

// NewTab opens another tab, which has the same cookies.
func (tab *Tab) NewTab() *Tab {
	tab.t.Helper()
	ctx, cancel := chromedp.NewContext(tab.ctx)
	tab.t.Cleanup(cancel)
	noError(tab.t, chromedp.Do(ctx))
	return &Tab{t: tab.t, ctx: ctx, base: tab.base}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Enter presses that key where the focus is.
func (tab *Tab) Enter() *Tab {
	tab.t.Helper()
	noError(tab.t, chromedp.Do(tab.ctx, chromedp.KeyEvent(kb.Enter)))
	return tab
}
