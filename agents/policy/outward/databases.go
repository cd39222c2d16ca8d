package outward

import (
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

const (
	psqlOptions  = "-h --host -p --port -U --username -d --dbname -c --command -f --file -v --set -o -P -F"
	redisOptions = "-h -p -a -u -n -s -r -i --user --pass --pattern --cacert --cert --key"
	redisReads   = `ping info get mget keys scan exists type ttl pttl strlen dbsize hget hmget hgetall hkeys hlen hscan lrange llen lindex
		smembers scard sismember sscan zrange zcard zscore zscan xrange xlen xinfo memory+usage config+get client+list slowlog+get`
)

// changesDatabase reports whether a database's client may write to a server on another host.
func changesDatabase(c scan.Command) bool {
	args := c.Words[1:]
	switch c.Name() {
	case "psql":
		lists := withOption("-l --list -V --version --help")(args, nil)
		return !lists && remote(postgresHosts(c)) && (optionValue(args, "-f", "--file") != "" || sqlWrites(c, "-c", "--command"))
	case "mysql", "mariadb":
		return remote(hosts(c, "MYSQL_HOST")) && sqlWrites(c, "-e", "--execute")
	case "redis-cli", "valkey-cli":
		return remote(append(hosts(c, ""), optionValue(args, "-u", "--uri"))) && redisWrites(c)
	}
	return false
}

// hosts lists what a client's option and its variable name.
func hosts(c scan.Command, variable string) []string {
	named := optionValues(c.Words[1:], "-h", "--host")
	for _, word := range c.Written {
		if value, ok := strings.CutPrefix(word, variable+"="); ok {
			named = append(named, value)
		}
	}
	return named
}

var hostSetting = regexp.MustCompile(`\bhost(?:addr)?=([^\s&]+)`)

// postgresHosts also looks in the database's name, which may be a URL or a list of settings.
func postgresHosts(c scan.Command) []string {
	named, args := hosts(c, "PGHOST"), c.Words[1:]
	for _, database := range append(scan.Operands(args, psqlOptions), optionValue(args, "-d", "--dbname")) {
		if match := hostSetting.FindStringSubmatch(database); match != nil {
			named = append(named, match[1])
		} else if strings.Contains(database, "://") || strings.HasPrefix(database, "$") && len(named) == 0 {
			named = append(named, database)
		}
	}
	return named
}

// remote reports whether any address may be another machine's. One with no host is a socket on this one.
func remote(addresses []string) bool {
	return slices.ContainsFunc(addresses, func(url string) bool { return address.FindStringSubmatch(url)[1] != "" && !Loopback(url) })
}

var (
	sqlString = regexp.MustCompile(`'[^']*'`)
	sqlQuery  = regexp.MustCompile(`(?i)^\s*(select|with|show|explain|desc|describe|use|table|values|\\[dlx]\w*|\\conninfo)\b`)
	sqlChange = regexp.MustCompile(`(?i)\b(insert|update|delete|into)\b|\\(i|ir|gexec|copy)\b`)
)

// sqlWrites takes statements that we cannot see, such as a file's, for writes.
func sqlWrites(c scan.Command, short, long string) bool {
	text := strings.Join(append(optionValues(c.Words[1:], short, long), c.Input), ";")
	text = sqlString.ReplaceAllString(text, "''")
	statements := slices.DeleteFunc(strings.Split(text, ";"), func(statement string) bool { return strings.TrimSpace(statement) == "" })
	return len(statements) == 0 || sqlChange.MatchString(text) ||
		slices.ContainsFunc(statements, func(statement string) bool { return !sqlQuery.MatchString(statement) })
}

func redisWrites(c scan.Command) bool {
	args := c.Words[1:]
	lines := strings.TrimSpace(c.Input)
	if operands := scan.AfterOptions(args, redisOptions); len(operands) > 0 {
		lines = strings.Join(operands, " ")
	} else if withOption("--scan --bigkeys --stat --latency")(args, nil) {
		return false
	}
	return slices.ContainsFunc(strings.Split(strings.ToLower(lines), "\n"), func(line string) bool {
		return !StartsWith(strings.Fields(line), redisReads)
	})
}
