url="http://$HOSTNAME:8080/v1/info/state"
curl -sSf -X PUT -H 'X-Trino-User: graceful-shutdown' \
  -H 'Content-Type: application/json' -d '"SHUTTING_DOWN"' "$url" || exit 1
while curl -s -o /dev/null "$url"; do sleep 1; done
