work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_ALL=C

# send STEP ACTOR METHOD ADDRESS [CURL OPTIONS]: each actor has its own cookies, kept headers and CSRF token.
send() {
    reply=$work/$1 own=$work/$2 method=$3 address=$4
    printf '%s. %s: %s %s\n' "$1" "$2" "$3" "$4" >&2
    shift 4
    touch "$work/headers" "$own.kept" "$own.token" "$own.jar" "$reply.body"
    if [ "$method" != GET ]; then
        printf 'Origin: %s\nReferer: %s/\n' "$BASE" "$BASE" >>"$work/headers"
        if [ -n "${CSRF_COOKIE-}" ]; then
            # Django only compares this cookie with the header, so any client can make the pair up.
            grep -q "[[:space:]]$CSRF_COOKIE[[:space:]]" "$own.jar" || cookies "${own##*/}" "$CSRF_COOKIE=$(printf %032d 0)"
            awk -F '\t' -v name="$CSRF_COOKIE" '$6 == name { print $7 }' "$own.jar" >"$own.token"
        fi
        token=$(tail -n 1 "$own.token")
        [ -z "$token" ] || printf '%s: %s\n' X-CSRF-Token "$token" X-CSRFToken "$token" X-XSRF-Token "$token" \
            CSRF-Token "$token" >>"$work/headers"
    fi
    awk -F '[:;]' '!seen[tolower($1)]++' "$own.kept" "$work/headers" >"$reply.sent"
    rm "$work/headers"
    curl --silent --show-error --path-as-is --globoff --cookie "$own.jar" --cookie-jar "$own.jar" --header "@$reply.sent" \
        --dump-header "$reply.head" --output "$reply.body" --request "$method" "$@" "$BASE/${address#/}"
    awk '{ sub(/\r$/, "") } /^HTTP\// { status = $2; text = ""; next }
        at = index($0, ":") { text = text tolower(substr($0, 1, at)) substr($0, at + 1) "\n" }
        END { print text; print "   status " status | "cat >&2" }' "$reply.head" | cat - "$reply.body" >"$reply"
    awk -F = 'tolower($1) ~ /^set-cookie: .*[cx]srf/ { sub(/^[^=]*=/, ""); sub(/[;\r].*/, ""); print }' \
        "$reply.head" >>"$own.token"
    awk -v RS='<' 'match(tolower($0), /[cx]srf[a-z0-9_-]*["\047]?( *[:=] *|[ \n][^>]*(value|content)=)["\047][^"\047 ]+/) {
        token = substr($0, RSTART, RLENGTH); sub(/.*["\047]/, "", token); if (length(token) > 15) { print token; exit } }' \
        "$reply.body" >>"$own.token"
}

# cookies ACTOR 'NAME=VALUE; ...'
cookies() {
    host=${BASE#*://}
    printf '%s\n' "$2" | tr ';' '\n' | awk -v host="${host%%[:/]*}" '{ sub(/^ +/, "") } at = index($0, "=") {
        print host "\tFALSE\t/\tFALSE\t0\t" substr($0, 1, at - 1) "\t" substr($0, at + 1) }' >>"$work/$1.jar"
}

# header 'NAME: VALUE': for the next request.
header() { printf '%s\n' "$1" >>"$work/headers"; }

# keep ACTOR 'NAME: VALUE': for all its later requests.
keep() {
    touch "$work/$1.kept"
    printf '%s\n' "$2" | cat - "$work/$1.kept" | sed '/^$/d' >"$work/kept"
    mv "$work/kept" "$work/$1.kept"
}

# forget ACTOR: its cookies and headers.
forget() { rm -f "$work/$1".*; }

# take STEP AFTER UNTIL: what stands between the two in that step's reply, without its HTML or URL escapes.
take() {
    awk -v after="$2" -v until="$3" '
        function hex(digits,  number, at) {
            for (at = 1; at <= length(digits); at++) number = number * 16 + index("123456789abcdef", tolower(substr(digits, at, 1)))
            return number
        }
        { text = text separator $0; separator = "\n" }
        END {
            text = index(text, after) ? substr(text, index(text, after) + length(after)) : ""
            if (index(text, until)) text = substr(text, 1, index(text, until) - 1)
            if (text == "") exit 1
            code["amp"] = 38; code["lt"] = 60; code["gt"] = 62; code["quot"] = 34; code["apos"] = 39
            escape = after ~ /["\047]$/ ? "&(amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);" : "%[0-9a-fA-F][0-9a-fA-F]"
            for (; match(text, escape); text = substr(text, RSTART + RLENGTH)) {
                found = substr(text, RSTART, RLENGTH); name = substr(found, 2, RLENGTH - 2)
                byte = found ~ /^%/ ? hex(substr(found, 2)) : name ~ /^#x/ ? hex(substr(name, 3)) : name ~ /^#/ ? substr(name, 2) + 0 : code[name]
                printf "%s%c", substr(text, 1, RSTART - 1), byte
            }
            printf "%s", text
        }' "$work/$1" || { printf 'The reply to step %s has nothing after %s\n' "$1" "$2" >&2; exit 1; }
}

# url TEXT: escaped for an address or a form.
url() {
    printf %s "$1" | od -An -v -tu1 | awk '{ for (at = 1; at <= NF; at++) {
        letter = sprintf("%c", $at + 0); printf "%s", letter ~ /^[A-Za-z0-9._~\/-]$/ ? letter : sprintf("%%%02X", $at) } }'
}

# json TEXT: escaped for a JSON string.
json() { printf %s "$1" | sed 's/["\\]/\\&/g'; }

# operator TEXT: waits, at a terminal, until that has been done.
operator() {
    printf '%s\n' "$1" >&2
    if [ -t 0 ]; then printf 'Press Enter when that is done. ' >&2; read -r _; fi
}

# inbox STEP ADDRESS: the decoded text of the mail to that address, the newest first, becomes that step's reply.
inbox() {
    printf '%s. the mail to %s\n' "$1" "$2" >&2
    [ -n "$MAIL_COMMAND" ] || printf 'Paste its text, and then press Ctrl-D.\n' >&2
    if [ -n "$MAIL_COMMAND" ]; then $MAIL_COMMAND "$2"; else cat; fi >"$work/$1.mail"
    printf '\n\n' | cat "$work/$1.mail" - | tr -d '\r' >"$work/$1"
}
