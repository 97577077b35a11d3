# Sourced by `run` and `slow`. It installs uv and the project, and defines two installers.
export CI=true                # The tests then fail, instead of skipping, where a tool is missing.
unset PYTHONDONTWRITEBYTECODE # They start the command hundreds of times.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/dungeon-grader-ci
export PATH=$tools/uv/bin:$PATH
if ! command -v uv >/dev/null; then
    python3 -m venv "$tools/uv"
    "$tools/uv/bin/pip" install --quiet uv
fi

# Arguments: the names of programs, each in a conda-forge package of the same name.
install_from_conda() {
    for program in "$@"; do
        export PATH=$tools/$program/bin:$PATH
        if ! command -v "$program" >/dev/null; then
            micromamba create --yes --quiet --prefix "$tools/$program" --channel conda-forge "$program"
        fi
    done
}

# Arguments: the names of Debian packages.
install_from_debian() {
    if ! dpkg --status "$@" >/dev/null 2>&1; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    fi
}

uv sync --locked --quiet
# Many tests spend their time waiting, so each core gets two workers.
export PYTEST_XDIST_AUTO_NUM_WORKERS=$((2 * $(nproc)))
