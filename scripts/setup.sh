# Set-up that the scripts share. Source it, then call what is needed. Each function does nothing
# when its work is already done, and otherwise says on standard error what it installs.
# shellcheck shell=bash

DRP2_CACHE=${DRP2_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drp2}
VALIDATION_LAYER_VERSION=1.4.341
# Older loaders crash when one thread names an object while another destroys a device.
LOADER_VERSION=1.4.357

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 2
}

have() { command -v "$1" >/dev/null; }

# apt_install PACKAGE...
apt_install() {
    have apt-get || fail "install your system's equivalent of these Debian packages: $*"
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if [ "$(id -u)" -ne 0 ]; then
        have sudo || fail "as root, run: apt-get install $*"
        as_root=(sudo "${as_root[@]}")
    fi
    say "Installing with apt: $*"
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "$@" >&2
}

# Cargo, and the C toolchain that it links with.
need_rust() {
    have cargo || fail "cargo was not found; install Rust with rustup"
    have cc || apt_install gcc libc6-dev
}

has_library() {
    [[ $(PATH=$PATH:/sbin:/usr/sbin ldconfig -p) == *"$1"* ]]
}

# A driver's manifest alone proves nothing: Mesa installs one for every GPU that it knows.
has_vulkan_driver() {
    [ -z "${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-}" ] || return 0
    local pattern='lvp_*.json' folder
    if compgen -G '/dev/dri/renderD*' >/dev/null || [ -e /dev/nvidiactl ]; then
        pattern='*.json'
    fi
    for folder in /etc /usr/share /usr/local/share; do
        compgen -G "$folder/vulkan/icd.d/$pattern" >/dev/null && return 0
    done
    return 1
}

# The Vulkan loader, and the software driver lavapipe where there is no device.
need_vulkan_device() {
    [ "$(uname -s)" = Linux ] || return 0
    local missing=()
    has_library libvulkan.so.1 || missing+=(libvulkan1)
    has_vulkan_driver || missing+=(mesa-vulkan-drivers)
    [ ${#missing[@]} -eq 0 ] || apt_install "${missing[@]}"
    # Mesa's device-ordering layer prints an error when there is no desktop session to ask.
    [ -n "${XDG_RUNTIME_DIR:-}" ] || export NODEVICE_SELECT=1
}

# The Khronos validation layer, where the loader will find it.
need_validation_layer() {
    local prefix=$DRP2_CACHE/validation-layer-$VALIDATION_LAYER_VERSION-loader-$LOADER_VERSION
    local manifests=share/vulkan/explicit_layer.d
    if [ ! -e "$prefix/installed" ] && have micromamba; then
        say "Installing conda-forge's vulkan-validation-layers $VALIDATION_LAYER_VERSION into $prefix"
        rm -rf "$prefix"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "vulkan-validation-layers=$VALIDATION_LAYER_VERSION" \
            "libvulkan-loader>=$LOADER_VERSION" >&2
        touch "$prefix/installed"
    fi
    if [ -e "$prefix/installed" ]; then
        export VK_LAYER_PATH=$prefix/$manifests
        export LD_LIBRARY_PATH=$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        export DRP2_VALIDATION=full
        return
    fi
    [ -z "${CI:-}" ] || fail "CI needs micromamba, to install a validation layer that sees every missing barrier"
    [ -e "/usr/$manifests/VkLayer_khronos_validation.json" ] || apt_install vulkan-validationlayers
    say "Using the system's validation layer, which may miss absent barriers. Install micromamba for a newer one."
    export DRP2_VALIDATION=system
}

# Xvfb, and the libraries that winit loads to talk to it.
need_x_server() {
    local missing=()
    have Xvfb || missing+=(xvfb)
    have setpriv || missing+=(util-linux)
    has_library libX11-xcb.so.1 || missing+=(libx11-xcb1)
    has_library libXcursor.so.1 || missing+=(libxcursor1)
    has_library libXi.so.6 || missing+=(libxi6)
    has_library libxkbcommon-x11.so.0 || missing+=(libxkbcommon-x11-0)
    [ ${#missing[@]} -eq 0 ] || apt_install "${missing[@]}"
}

# Sends windows to a display of their own. The kernel ends it with this process, however that ends.
use_private_display() {
    [ "$(uname -s)" = Linux ] || return 0
    need_x_server
    local server=(Xvfb -displayfd 1 -screen 0 1280x1024x24 -nolisten tcp -noreset) number
    read -r number < <(exec setpriv --pdeathsig TERM "${server[@]}" 2>/dev/null) ||
        fail "Xvfb did not start; to see why, run: ${server[*]}"
    export DISPLAY=:$number
    unset WAYLAND_DISPLAY WAYLAND_SOCKET
}

# Puts the layer into every Vulkan process started from here on. Any message is printed on standard
# output and then kills the process with SIGTRAP, so no test has to look for one. Windows open on
# a private display.
enable_validation() {
    need_vulkan_device
    use_private_display
    need_validation_layer
    export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    # glibc fills new and freed memory, so a driver that reads either fails every time.
    export MALLOC_PERTURB_=165
    export VK_LAYER_SETTINGS_PATH
    VK_LAYER_SETTINGS_PATH=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/vk_layer_settings.txt
    # wgpu's SPIR-V has layout decorations on local and workgroup variables, which is invalid, and its
    # own logger drops this message: https://github.com/gfx-rs/wgpu/issues/7696
    # The Vulkan backend's tests unset it, as do those of the command line unless they name wgpu.
    export VK_LAYER_MESSAGE_ID_FILTER=VUID-StandaloneSpirv-None-10684
}
