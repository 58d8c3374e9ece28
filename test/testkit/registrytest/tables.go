package registrytest

import (
	"encoding/hex"

	"github.com/jackc/pgx/v5"
)

// TablesHolding returns the tables in which a text occurs, in a column of any type.
func (c *Cluster) TablesHolding(text string) (holding []string) {
	c.t.Helper()
	db := c.SQL()
	defer db.Close(c.t.Context())
	rows, _ := db.Query(c.t.Context(), "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") // rows holds the error too
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(c.t, err)
	for _, table := range tables {
		var found bool
		query := "SELECT EXISTS (SELECT FROM " + pgx.Identifier{table}.Sanitize() + " t WHERE strpos(t::text, $1) + strpos(t::text, $2) > 0)"
		check(c.t, db.QueryRow(c.t.Context(), query, text, hex.EncodeToString([]byte(text))).Scan(&found))
		if found {
			holding = append(holding, table)
		}
	}
	return holding
}
