package web_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/carded-mcp/carded/test/testkit/need"
)

// browser is headless Chromium, which can reach loopback only. It finds things by
// their roles and labels, and uses them with the mouse and the keyboard.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

// browserPatience only ends a test that has failed, so it can be generous.
const browserPatience = 90 * time.Second

func launch(t *testing.T, c *console) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need.Program(t, "chromium", "chromium-browser", "google-chrome")), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		// No name or address but this one resolves, and no proxy resolves it for us.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), browserPatience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	noError(t, chromedp.Do(ctx))
	return &browser{t, ctx, c.URL}
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	noError(b.t, err)
	return result
}

func (b *browser) open(path string) *browser {
	b.t.Helper()
	noError(b.t, chromedp.Do(b.ctx, chromedp.Navigate(b.base+path)))
	return b
}

func (b *browser) signIn(token string) *browser {
	b.t.Helper()
	return b.open("/sign-in").fill("Token", token).press("Sign in")
}

// text returns what can be read without unfolding anything.
func (b *browser) text() string {
	b.t.Helper()
	return evaluate[string](b, "document.body.innerText")
}

func (b *browser) says(phrases ...string) *browser {
	b.t.Helper()
	wantPhrases(b.t, b.text(), phrases...)
	return b
}

// click clicks the first visible element whose name passes a test, in the page's
// content before its navigation.
func (b *browser) click(selector, test, name string) chromedp.Action[chromedp.Void] {
	b.t.Helper()
	point := evaluate[[]float64](b, fmt.Sprintf(`((selector, wanted) => {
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
		b.t.Fatalf("no %s is named %q in: %s", selector, name, b.text())
	}
	return chromedp.MouseClickXY(point[0], point[1])
}

// press uses a button or link, and waits for the page that it leads to.
func (b *browser) press(name string) *browser {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, b.click("button, a", "name == wanted", name))
	noError(b.t, err)
	return b
}

// choose clicks the field whose label starts with a text.
func (b *browser) choose(label string) *browser {
	b.t.Helper()
	noError(b.t, chromedp.Do(b.ctx, b.click("input, textarea", "name.startsWith(wanted)", label)))
	return b
}

func (b *browser) fill(label, value string) *browser {
	b.t.Helper()
	if !evaluate[bool](b.choose(label), fmt.Sprintf(`document.execCommand("insertText", false, %q)`, value)) {
		b.t.Fatalf("cannot type into %q", label)
	}
	return b
}
