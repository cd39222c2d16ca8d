package outward

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

// CurlOptions are those of curl that take a value.
const CurlOptions = `-X --request -H --header -d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string
	-T --upload-file -o --output -w --write-out -m --max-time --connect-timeout -u --user -A --user-agent -e --referer -b --cookie
	-c --cookie-jar -D --dump-header --retry --retry-delay --retry-max-time --max-redirs --cacert --cert --key -r --range --noproxy`

const wgetOptions = "-O -o -P -T -t --header --method --post-data --post-file --body-data --body-file"

var address = regexp.MustCompile(`^(?:[\w+]+://)?(?:[^/@?#]*@)?(\[[^]]*\]|[^/:?#]*)`)

// Loopback reports whether an address, with or without its scheme and path, is on this machine.
func Loopback(url string) bool {
	host := strings.Trim(address.FindStringSubmatch(url)[1], "[]")
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

// elsewhere reports whether any address may be another machine's. With none, they come from where we cannot see.
func elsewhere(urls []string) bool {
	return len(urls) == 0 || slices.ContainsFunc(urls, func(url string) bool { return !Loopback(url) })
}

func writingMethod(method string) bool {
	return !scan.Among("GET HEAD OPTIONS", strings.ToUpper(method))
}

// optionValues returns each value of an option, which may be attached to it.
func optionValues(args []string, short, long string) (values []string) {
	for i, arg := range args {
		if (arg == short || arg == long) && i+1 < len(args) {
			values = append(values, args[i+1])
		} else if value, ok := strings.CutPrefix(arg, short); ok {
			values = append(values, value)
		} else if value, ok := strings.CutPrefix(arg, long+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

func optionValue(args []string, short, long string) string {
	return append(optionValues(args, short, long), "")[0]
}

var curlCluster = regexp.MustCompile(`^-([sSLkfivgGIONJ46#]+)([a-zA-Z].*)$`)

// CurlArguments parts clusters such as -sSX, so that an option that takes a value stands alone.
func CurlArguments(args []string) (parted []string) {
	for _, arg := range args {
		match := curlCluster.FindStringSubmatch(arg)
		if match == nil {
			parted = append(parted, arg)
			continue
		}
		for _, letter := range match[1] {
			parted = append(parted, "-"+string(letter))
		}
		parted = append(parted, "-"+match[2])
	}
	return parted
}

func curlSends(args, _ []string) bool {
	args = CurlArguments(args)
	method := optionValue(args, "-X", "--request")
	hasData := slices.ContainsFunc(args, func(arg string) bool {
		return StartsWith([]string{arg}, "-d* -F* -T* --data* --form* --json* --upload-file* --mail-rcpt*")
	})
	writes := method != "" && writingMethod(method) || hasData && !withOption("-G --get")(args, nil)
	return writes && elsewhere(scan.Operands(args, CurlOptions))
}

func wgetSends(args, urls []string) bool {
	method := optionValue(args, "--method=", "--method")
	hasData := slices.ContainsFunc(args, func(arg string) bool { return StartsWith([]string{arg}, "--post-* --body-*") })
	return (method != "" && writingMethod(method) || hasData) && elsewhere(urls)
}

var httpieField = regexp.MustCompile(`^[\w.\[\]-]+(:?=[^=]|@)`)

func httpieSends(_, operands []string) bool {
	writes := false
	if len(operands) > 1 && scan.Among("GET HEAD OPTIONS POST PUT PATCH DELETE", strings.ToUpper(operands[0])) {
		writes = writingMethod(operands[0])
		operands = operands[1:]
	}
	if len(operands) == 0 || strings.HasPrefix(operands[0], ":") {
		return false
	}
	return (writes || slices.ContainsFunc(operands[1:], httpieField.MatchString)) && elsewhere(operands[:1])
}

func connects(args, operands []string) bool {
	probes := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "zl") })
	return len(operands) > 1 && !probes && elsewhere(operands[:1])
}

// opensSocket reports whether a word is bash's name for a connection to another host.
func opensSocket(word string) bool {
	match := scan.Socket.FindStringSubmatch(word)
	return match != nil && !Loopback(match[1])
}

var hostAndPath = regexp.MustCompile(`^[^/]+:`)

func namesHost(_, operands []string) bool {
	return slices.ContainsFunc(operands, hostAndPath.MatchString)
}

var (
	posts   = regexp.MustCompile(`\b(requests|httpx|axios)\)?\.(post|put|patch|delete)\(|\bfetch\([^)]*\bmethod\b|\burlopen\([^)]*\bdata\b`)
	mailing = regexp.MustCompile(`\bsmtplib\.SMTP`)
)

// sendsFromCode reports whether a program in the line posts to another host, or sends mail.
func sendsFromCode(program string) bool {
	code, literals := scan.Split(program)
	return mailing.MatchString(code) || posts.MatchString(code) && slices.ContainsFunc(literals, func(literal scan.Literal) bool {
		return strings.HasPrefix(literal.Text, "http") && strings.Contains(literal.Text, "://") && !Loopback(literal.Text)
	})
}
