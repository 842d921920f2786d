package realtrino

import (
	"context"
	"fmt"

	"github.com/trino-rollout/trino-rollout/development/real/clients"
)

// The shop is a catalog that all clusters share and that the probe does not read. It lives in the gateway's PostgreSQL.
const (
	shopRules     = "shop-rules.json"
	stricterRules = "stricter-rules.json"
	shopDatabase  = "shop"
)

// shopRulesText takes who may read the shop. The daemon may always, so only rehearsing as the owner shows a stricter rule.
const shopRulesText = `{
  "catalogs": [
    {"user": "trino-rollout|%s", "allow": "read-only"},
    {"catalog": "tpch", "allow": "read-only"}
  ],
  "functions": [{"privileges": ["EXECUTE"]}],
  "impersonation": [{"original_user": "trino-rollout", "new_user": ".*"}],
  "queries": [
    {"user": "trino-rollout", "allow": ["execute", "view"]},
    {"allow": ["execute"]}
  ],
  "system_information": [{"user": "trino-rollout", "allow": ["read"]}]
}`

// ShopWorks are the queries of four users. Each of Faults fails at least one.
var ShopWorks = []Work{
	{Name: "sales", Rows: 3, Job: clients.Job{User: "sales", Statements: []string{"SELECT item FROM shop.public.sales"}}},
	{Name: "function", Rows: 1, Job: clients.Job{User: "finance", Statements: []string{"SELECT pause(400)"}}},
	{Name: "sort", Rows: 1, Job: clients.Job{User: "research", Statements: []string{
		"SELECT max(place) FROM (SELECT rank() OVER (ORDER BY rpad(comment, 3000, '.')) AS place FROM tpch.tiny.customer)",
	}}},
	Short,
}

// JudgingConfig is DaemonConfig with a rehearsal and a short canary. It keeps the access rules too, so that an undo brings them back.
func (s *Site) JudgingConfig() string {
	return s.DaemonConfig() + `    rehearse: {asOwner: true}
    canary: {for: 30s}
  configMaps: keep
`
}

func (s *Site) stockShop(ctx context.Context) error {
	if err := s.Gateway.SQL(ctx, "postgres", "CREATE DATABASE "+shopDatabase); err != nil {
		return err
	}
	return s.ShopSQL(ctx, "CREATE TABLE sales AS SELECT generate_series(1, 3) AS item")
}

// ShopSQL runs a statement in the PostgreSQL behind the catalog shop, whose tables Trino shows in shop.public.
func (s *Site) ShopSQL(ctx context.Context, sql string) error {
	return s.Gateway.SQL(ctx, shopDatabase, sql)
}

func (s *Site) shopCatalog(database string) Values {
	address, user, password := s.Gateway.Database()
	return Values(fmt.Sprintf(`catalogs:
  shop: |
    connector.name=postgresql
    connection-url=jdbc:postgresql://%s/%s
    connection-user=%s
    connection-password=%s`, address, database, user, password))
}
