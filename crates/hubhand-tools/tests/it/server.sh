#!/bin/sh
# The least that passes for an MCP server on stdio. Its tools tell how it was started.
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }

while read -r line; do
    id=${line#*\"id\":}
    id=${id%%[,\}]*}
    case $line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) reply "{\"tools\":[$(tool env),$(tool pwd),$(tool pid),$(tool hang),$(tool exit),$(tool task)]}" ;;
    *'"name":"env"'*) say "$(env | sort | tr '\n' ' ')" ;;
    *'"name":"pwd"'*) say "$(pwd -P)" ;;
    *'"name":"pid"'*) say $$ ;;
    *'"name":"task"'*) say "the server's task" ;;
    *'"name":"exit"'*) exit ;;
    esac
done
