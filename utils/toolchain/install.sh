# shellcheck shell=bash
# Creates the conda-forge environments that tools/dev uses. Expects $root and $cache.

micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0
platform=linux-64
[[ $(uname -m) != aarch64 ]] || platform=linux-aarch64

say() { printf 'tools/dev: %s\n' "$*" >&2; }

# For a machine with Python and pip but no conda: py-rattler is the same solver as a library.
get_rattler() {
  [[ -d $cache/rattler/rattler ]] && return
  command -v python3 >/dev/null || return 1
  local pip=(python3 -m pip)
  if ! "${pip[@]}" --version &>/dev/null; then
    python3 -m venv "$cache/pip" &>/dev/null || return 1
    pip=("$cache/pip/bin/python" -m pip)
  fi
  rm -rf "$cache/rattler.new"
  "${pip[@]}" install --only-binary :all: --target "$cache/rattler.new" 'py-rattler>=0.20,<1' &&
    mv "$cache/rattler.new" "$cache/rattler"
}

get_micromamba() {
  [[ -x $cache/micromamba ]] && return
  local url=${TENSOR_TIDY_MICROMAMBA_RELEASE:-$micromamba_release}/micromamba-$platform
  local download=(curl --fail --location --progress-bar)
  command -v curl >/dev/null || download=(wget --output-document=-)
  "${download[@]}" "$url" >"$cache/micromamba.new" || return 1
  [[ $(sha256sum <"$cache/micromamba.new" | cut -c1-64) == $("${download[@]}" "$url.sha256" | cut -c1-64) ]] ||
    return 1
  chmod +x "$cache/micromamba.new" && mv "$cache/micromamba.new" "$cache/micromamba"
}

create_environment() {
  local prefix=$1 installer
  shift
  installer=$(command -v micromamba mamba conda | head -n 1) || true
  if [[ -z $installer ]] && get_rattler; then
    PYTHONPATH=$cache/rattler python3 "$root/utils/toolchain/create.py" "$cache" "$prefix" "$@"
    return
  fi
  if [[ -z $installer ]]; then
    get_micromamba || {
      say "cannot get the toolchain: install micromamba, conda, or Python 3 with pip, and try again"
      exit 2
    }
    installer=$cache/micromamba
  fi
  MAMBA_ROOT_PREFIX=$cache/mamba CONDA_PKGS_DIRS=$cache/mamba/pkgs "$installer" create --yes \
    --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# Sets $environment. Its name carries a hash of the package list, so that an edit to the list gives
# a new one; a stamp marks it whole, so that an interrupted install is redone.
ensure_environment() {
  local name=$1 specs
  mapfile -t specs < <(sed "/^#/d; s/linux-64/$platform/" "$root/utils/toolchain/$name.txt")
  environment=$cache/$name-$(echo "${specs[*]}" | sha256sum | cut -c1-8)
  [[ -f $environment/ready ]] && return
  mkdir -p "$cache"
  (
    flock 9
    [[ -f $environment/ready ]] && exit
    say "installing the $name tools into $environment (first use only)"
    rm -rf "$environment"
    create_environment "$environment" "${specs[@]}" >&2
    touch "$environment/ready"
  ) 9>"$cache/lock"
}

# Builds ONNX's library into the toolchain, and puts ONNX Runtime's beside it.
install_onnx() {
  local prefix=$1 list=$root/utils/toolchain/onnx.txt recipe=$root/utils/toolchain/onnx
  local folder=$1/share/onnx environment wanted
  wanted=$(cat "$list" "$recipe/CMakeLists.txt" | sha256sum)
  [[ -f $folder/ready && $(<"$folder/ready") == "$wanted" ]] && return
  ensure_environment pip
  (
    flock 9
    [[ -f $folder/ready && $(<"$folder/ready") == "$wanted" ]] && exit
    say "installing ONNX and ONNX Runtime (first use only)"
    rm -rf "$folder" "$prefix/include/onnx" && mkdir -p "$folder/licenses/"{onnx,onnxruntime}
    cd "$folder" || exit
    "$environment/bin/python" -m pip install --quiet --root-user-action=ignore --no-deps --no-compile \
      --only-binary :all: --target wheels --requirement "$list" >&2
    PATH=$prefix/bin:$PATH
    cmake -S "$recipe" -B build -G Ninja --log-level=WARNING -DWHEEL="$folder/wheels" \
      -DCMAKE_CXX_COMPILER="$prefix/bin/clang++" -DCMAKE_PREFIX_PATH="$prefix" >&2
    cmake --build build --parallel "$(nproc)" >&2
    cmake --install build --prefix "$prefix" >/dev/null
    cp -r "$environment/include/onnxruntime" "$prefix/include"
    cp wheels/onnxruntime/capi/libonnxruntime.so.* "$prefix/lib/libonnxruntime.so.1"
    cp wheels/onnx-*.dist-info/licenses/* licenses/onnx
    cp wheels/onnxruntime/{LICENSE,ThirdPartyNotices.txt} licenses/onnxruntime
    rm -rf wheels build
    echo "$wanted" >ready
  ) 9>"$cache/lock"
}

install_build_tools() {
  ensure_environment build
  install_onnx "$environment"
  export TENSOR_TIDY_TOOLCHAIN=$environment
  export PATH=$environment/bin:$PATH
}

# Installs the list $2 into the environment $1.
install_python_packages() {
  local stamp prefix=$1
  shift
  stamp=$prefix/pip-$(cat "$1" "$root/utils/toolchain/onnx.txt" | sha256sum | cut -c1-8)
  [[ -f $stamp ]] && return
  say "installing the Python packages in ${1#"$root/"}"
  "$prefix/bin/python" -m pip install --root-user-action=ignore --requirement "$1" >&2
  touch "$stamp"
}

install_test_tools() {
  ensure_environment test
  test_tools=$environment
  install_python_packages "$test_tools" "$root/utils/toolchain/test-python.txt"
}

install_linter() {
  ensure_environment lint
  export TENSOR_TIDY_LINTER=$environment
}

install_torch() {
  ensure_environment torch
  export TENSOR_TIDY_TORCH=$environment
  install_python_packages "$environment" "$root/utils/toolchain/torch-python.txt"
}
