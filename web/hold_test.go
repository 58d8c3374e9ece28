package web_test

import "testing"

func TestTheConsoleTellsOfTheHold(t *testing.T) {
	t.Parallel()
	c := start(t)
	_, err := c.SQL().Exec(t.Context(), "UPDATE instance SET held = true")
	noError(t, err)
	c.Sync()
	c.visit(c.Token).open(home).says("Everything is held for review", "carded release-hold")
}
