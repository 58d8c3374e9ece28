// Package present draws what several commands show: servers, changes, decisions and terms.
package present
