# shellcheck shell=bash disable=SC2154 # It follows scripts/lib/common.sh.

# Builds onnxinfer, installs its peers into the cache, and runs a Python file of this folder.
run_benchmark() {
  local requirements=$root/benchmarks/requirements.txt venv=$cache/benchmark-venv
  "$root/scripts/setup"
  # The copy of the requirements is made last, so it also marks the environment as complete.
  if ! cmp -s "$requirements" "$venv/requirements.txt"; then
    install_packages python3-venv
    say "Installing the peers into $venv"
    system_python -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --requirement "$requirements"
    cp "$requirements" "$venv"
  fi
  exec "$venv/bin/python" "$root/benchmarks/$1" "${@:2}"
}
