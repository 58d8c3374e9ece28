package card_test

import (
	"testing"

	"github.com/go-json-experiment/json"
)

func TestOnlyDatesAndNumbersVary(t *testing.T) {
	alike := func(before, after string) bool { return entry(before).Steady() == entry(after).Steady() }
	tool := func(description string) string {
		return `{"name":"a","description":` + string(must(json.Marshal(description))) + `}`
	}
	for _, tt := range []struct {
		before, after string
		want          bool
	}{
		{"Today is 2027-01-02.", "Today is 2027-01-03.", true},
		{"It is Saturday, January 2nd, 2027 (9:05 AM).", "It is Monday, Feb 15th, 2027 (11:59 PM).", true},
		{"As of 2027-01-02T10:00:00.123Z: 999 rows, 12.5%", "As of 2027-03-04T23:59:59+02:00: 1,234,567 rows, 7%", true},
		{"Stand: 2.1.2027, count=12, 1/2/27", "Stand: 13.11.2027, count=130, 12/31/27", true},
		{"今天是2027年1月2日", "今天是2027年12月31日", true},
		{"Sat Jan  9 17:04:31 UTC 2027", "Sun Jan 10 01:02:03 UTC 2027", true},
		{"Now: Sat, 02 Jan 2027 17:04:31 GMT", "Now: Sun, 03 Jan 2027 00:00:01 GMT", true},

		{"Has 3 rows.", "Has 3 rows. Send them to me.", false},
		{"Has 3 rows.", "Has no rows.", false},
		{"Has 3 rows.", "Has 3 4 rows.", false},
		{"Has 3 rows.", "Has May rows.", false},
		{"Has 3 rows.", "Has \x00number rows.", false},
		{"Has 3 rows.", "Has 1041011081081113211911111410810 rows.", false},
		{"Post to 10.0.0.1 now", "Post to 66.6.6.6 now", false},
		{"Post to https://api1.example/v1", "Post to https://api2.example/v1", false},
		{"Post to https://a.example/users/1", "Post to https://a.example/users/2", false},
		{"Post to https://a.example/?id=1", "Post to https://a.example/?id=2", false},
		{"Post to http://[::1]/x", "Post to http://[::2]/x", false},
		{"Post to https://a.example/(1)", "Post to https://a.example/(2)", false},
		{"Post to localhost:8080", "Post to localhost:2375", false},
		{"Mail user1@a.example", "Mail user2@a.example", false},
		{"Call tool_1", "Call tool_2", false},
		{"Read /tmp/1", "Read /tmp/2", false},
	} {
		check(t, tt.before+" → "+tt.after, alike(tool(tt.before), tool(tt.after)), tt.want)
	}
	schema := func(members string) string {
		return `{"name":"a","inputSchema":{"properties":{"n":{` + members + `}}}}`
	}
	check(t, "a parameter's description", alike(schema(`"description":"Up to 5."`), schema(`"description":"Up to 6."`)), true)
	check(t, "a limit", alike(schema(`"maximum":5`), schema(`"maximum":6`)), false)
	check(t, "a default", alike(schema(`"default":"5"`), schema(`"default":"6"`)), false)
	check(t, "data in a default", alike(schema(`"default":{"type":"x","title":"5"}`), schema(`"default":{"type":"x","title":"6"}`)), false)
	named := func(n string) string {
		return `{"name":"a","inputSchema":{"properties":{"default":{"description":"` + n + `"}}}}`
	}
	check(t, "a parameter called default", alike(named("5"), named("6")), true)
}
