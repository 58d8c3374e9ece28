package terminal

import (
	"os/exec"
	"runtime"
)

// OfferSignIn prints the address too, so a browser that fails to open is no error.
func OfferSignIn(out *Printer, address string) {
	out.Warnf("Sign in at this address, in a browser on this machine:")
	out.Warnf("  %s", address)
	opener := exec.Command("xdg-open", address)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", address)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	go func() { _ = opener.Run() }() // it may last as long as the browser does
}
