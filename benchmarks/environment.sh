# shellcheck shell=bash disable=SC2154 # It follows scripts/lib/common.sh.

# Builds onnxinfer, installs its peers into the cache, and runs a Python file of this folder.
run_benchmark() {
  local full=$root/benchmarks/requirements.txt bare=$root/benchmarks/requirements-bare.txt
  local venv=$cache/benchmark-venv
  "$root/scripts/setup"
  # The copy of the requirements is made last, so it also marks the environment as complete.
  if ! cat "$full" "$bare" | cmp -s - "$venv/requirements.txt"; then
    install_packages python3-venv
    say "Installing the peers into $venv"
    system_python -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --requirement "$full"
    "$venv/bin/python" -m pip install --quiet --no-deps --requirement "$bare"
    cat "$full" "$bare" >"$venv/requirements.txt"
  fi
  # NumPy's own threads would spin against those that are timed.
  OPENBLAS_NUM_THREADS=1 ONNXINFER_CACHE=$cache exec "$venv/bin/python" "$root/benchmarks/$1" "${@:2}"
}
