#!/bin/sh
# Usage: serve.sh TRANSFORMERS COMMAND...  Serves the model on loopback while the command runs.
set -eu
port=${MODEL_PORT:-8791}
"$1" serve HuggingFaceTB/SmolLM2-135M-Instruct --host 127.0.0.1 --port "$port" &
server=$!
trap 'kill "$server"' EXIT
trap 'exit 130' INT TERM
shift
until curl --silent --fail --noproxy '*' --output /dev/null "http://127.0.0.1:$port/health"; do
    kill -0 "$server"
    sleep 1
done
EVALREPO_TEST_MODEL_URL="http://127.0.0.1:$port/v1" "$@"
