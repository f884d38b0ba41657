#!/usr/bin/env bash
# Scree as a stranger meets it, in a bare Debian 12 root that this makes. It needs root.
# Usage: strangers.sh [MIRROR]
set -euo pipefail
source_folder=$(cd "$(dirname "$0")/../.." && pwd)

# As a user who is not root, with the checkout gone: use_install PREFIX
use_install() {
    set -euo pipefail
    export PATH=$1/bin:$PATH
    cd "$(mktemp -d)"
    scree synth logistic --rows 2000 --features 5 -o data.h5
    train=(mpirun -n 2 --oversubscribe scree train data.h5 --model mlp --epochs 3 --resume -o run.h5)
    "${train[@]}" --stop-after 4 || [[ $? == 75 ]]
    "${train[@]}"
    mpirun -n 2 --oversubscribe scree predict run.h5 data.h5 -o out.csv
    mpirun -n 2 --oversubscribe scree report run.h5 -o run.html
    [[ $(wc -l <out.csv) == 2001 && -s run.html ]]
    printf '#include <scree/scree.h>\nint main(void) { return !scree_job_create(MPI_COMM_NULL); }\n' >user.c
    read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs scree)
    cc user.c "${flags[@]}" -o user && ./user
    printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(user C)' 'find_package(scree REQUIRED)' \
        'add_executable(user user.c)' 'target_link_libraries(user scree::scree)' >CMakeLists.txt
    cmake -S . -B build -DCMAKE_PREFIX_PATH="$1" >/dev/null && cmake --build build && build/user
}

inside_root() {
    set -euo pipefail
    cd /scree
    jobs/quickstart.sh
    tests/run.sh
    apt-get install -qq -y --no-install-recommends file dpkg-dev >/dev/null
    cmake --install build --prefix /opt/scree >/dev/null
    cmake build -DBUILD_TESTING=OFF >/dev/null
    (cd build && cpack && cpack --config CPackSourceConfig.cmake && mv scree*.deb scree*.tar.gz /tmp)
    cd / && rm -rf /scree
    useradd --create-home stranger
    su stranger -c "$(declare -f use_install); use_install /opt/scree" -s /bin/bash
    rm -rf /opt/scree
    apt-get install -qq -y --no-install-recommends /tmp/scree*.deb >/dev/null
    su stranger -c "$(declare -f use_install); use_install /usr" -s /bin/bash
    echo "A stranger can build, install and use Scree."
}

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase bookworm "$root" "$@" >/dev/null
cp -r /etc/apt/apt.conf.d "$root/etc/apt/"
cp /etc/hosts "$root/etc/"
git clone -q "file://$source_folder" "$root/scree"
# The mounts last only as long as this namespace.
# shellcheck disable=SC2016
unshare --mount bash -c 'for kind in proc sys dev; do mount --rbind /$kind "$0/$kind"; done
    exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root bash -c "$1"' \
    "$root" "$(declare -f use_install inside_root); inside_root"
