#!/bin/sh
# Write a new certificate for Dask and a new password for Redis.
# Usage: make-secrets.sh [FOLDER [REDIS_HOST:PORT]]
set -eu

here=$(dirname "$0")
folder=${1:-$here/secrets}
redis=${2:-redis:6379}

if [ -e "$folder" ]; then
    echo "$folder exists: remove it to make new secrets" >&2
    exit 1
fi
# The folder keeps other users out. The files stay readable for the containers that mount them.
mkdir -m 700 "$folder"
umask 022

openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=amortilp \
    -keyout "$folder/dask.pem" -out "$folder/certificate.pem" 2>/dev/null
cat "$folder/certificate.pem" >>"$folder/dask.pem"
rm "$folder/certificate.pem"
chmod 644 "$folder/dask.pem"

password=$(openssl rand -hex 32)
{ cat "$here/redis.conf"; echo "requirepass $password"; } >"$folder/redis.conf"
echo "AMORTILP_CACHE=redis://:$password@$redis" >"$folder/amortilp.env"
echo "Wrote dask.pem, redis.conf and amortilp.env to $folder"
