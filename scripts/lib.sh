# What the scripts share: where the checkout is, and the installer of system packages.
# shellcheck shell=bash

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { echo "$*" >&2; }
die() { say "error: $*"; exit 1; }

# Prints the comment at the top of the calling script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# Reads cargo's JSON messages, and prints the programs that it built.
executables() { sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'; }

# Prints the name of the package whose manifest is $1.
package_name() { sed -n '/^name = /{s/.*"\(.*\)"/\1/p;q;}' "$1"; }

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }
is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ ^installed ]]; }

# Installs those of the named Debian packages that are missing, and says so.
apt_install() {
    local package missing=() sudo=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "Installing system packages: ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that is needed.
    "${sudo[@]}" apt-get update -qq >&2 || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 ||
        die "could not install: ${missing[*]}"
}

# Prints the folder of the conda environment named $1. The first time, it installs the other
# arguments there from conda-forge.
conda_prefix() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/vkarena/$1
    shift
    if [[ ! -e $prefix/.complete ]]; then
        command -v micromamba >/dev/null || die "this needs micromamba: see https://mamba.readthedocs.io"
        say "Installing $* in $prefix"
        rm -rf "$prefix"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
            "$@" >&2 || die "could not install: $*"
        touch "$prefix/.complete"
    fi
    echo "$prefix"
}

# Everything that `cargo test` needs: a Vulkan loader, a driver, validation, and shaderc.
set_up() {
    command -v cargo >/dev/null || die "there is no cargo: install Rust from https://rustup.rs"
    if ! has_apt; then
        say "This needs a C++ compiler, a Vulkan loader and driver, the validation layers and shaderc:"
        say "  Fedora  dnf install gcc-c++ vulkan-loader mesa-vulkan-drivers vulkan-validation-layers libshaderc-devel"
        say "  Arch    pacman -S gcc vulkan-icd-loader vulkan-swrast vulkan-validation-layers shaderc"
        say "  others  the Vulkan SDK, from https://vulkan.lunarg.com"
        return
    fi
    local packages=(g++ libvulkan1 spirv-tools mesa-vulkan-drivers vulkan-validationlayers)
    if [[ -z ${SHADERC_LIB_DIR:-}${VULKAN_SDK:-} ]]; then
        if grep -qsE '^(UBUNTU|VERSION)_CODENAME=(focal|jammy|bullseye)$' /etc/os-release; then
            # These releases have no shaderc, so cargo builds it from source.
            packages+=(cmake make git python3)
        else
            packages+=(libshaderc-dev glslc glslang-dev)
        fi
    fi
    apt_install "${packages[@]}"
}
