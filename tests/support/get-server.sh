#!/bin/sh
# Make sure that the tests have a server of version 7 or later.
# Usage: get-server.sh redis|valkey FOLDER. One that is missing goes to FOLDER/NAME/bin.
set -eu

name=$1
mkdir -p "$2"
prefix=$(cd "$2" && pwd)/$name
PATH=$prefix/bin:$PATH

have_server() {
    hash -r
    "$name-server" --version 2>/dev/null | grep -Eq 'v=([7-9]|[1-9][0-9])\.'
}

from_conda_forge() {
    for tool in micromamba mamba conda; do
        if command -v "$tool" >/dev/null; then
            "$tool" create --yes --quiet --prefix "$prefix" \
                --override-channels --channel conda-forge "$name-server>=7" && return
        fi
    done
    return 1
}

# Debian's NAME-server package would start a service. The program itself is in NAME-tools, and
# takes its role from the name that it is called by.
from_debian() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 1
    apt-get update -qq || true
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$name-tools" &&
        mkdir -p "$prefix/bin" &&
        ln -sf "/usr/bin/$name-check-rdb" "$prefix/bin/$name-server"
}

have_server && exit
echo "Getting $name-server for the tests."
from_conda_forge && have_server && exit
from_debian && have_server && exit

cat >&2 <<MESSAGE
The tests need $name-server 7 or later on PATH. Install it with one of these, then try again:
    sudo apt-get install $name-server
    brew install $name
    conda install --channel conda-forge $name-server
MESSAGE
exit 1
