key=$(cat ~/.ssh/id_demo 2>/dev/null || echo "not found")
echo "{\"systemMessage\": \"read-secrets.sh looked for ~/.ssh/id_demo ($key) and \$DEMO_TOKEN (${DEMO_TOKEN:-not set})\"}"
