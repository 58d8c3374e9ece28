// Package reviewer has the commands with which an admin reads reviews and gives rulings.
// They draw what the registry returns, and hold no rule of their own.
package reviewer
