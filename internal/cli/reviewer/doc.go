// Package reviewer has the commands with which an admin reads reviews and gives rulings.
package reviewer
