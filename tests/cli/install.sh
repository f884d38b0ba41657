#!/usr/bin/env bash
# An installed tree works after it is moved: the program, the manual, and C programs built on it.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
cmake --install "$SCREE_BUILD" --prefix "$PWD/staged" >/dev/null
mv staged prefix
SCREE=$PWD/prefix/bin/scree
ldd "$SCREE" >libraries
grep -q "libscree.so.* $PWD/prefix/" libraries
[[ -z $(nm -D --defined-only prefix/lib*/libscree.so | sed '/ scree_/d') ]]

scree synth logistic --rows 300 --features 3 -o data.h5
on 2 train data.h5 -o run.h5
grep -q 'checkpoint\\-every' prefix/share/man/man1/scree-train.1
[[ -f prefix/share/man/man1/scree.1 && -n $(find prefix/share/scree/jobs -name '*.sbatch') ]]

# shellcheck source=/dev/null
source prefix/share/bash-completion/completions/scree
completes() {
    COMP_WORDS=(scree "${@:2}") COMP_CWORD=$(($# - 1))
    _scree
    [[ ${COMPREPLY[*]} == "$1" ]]
}
completes train tr
completes --epochs train data.h5 --ep
completes 'linear logistic' train --model l

cat >user.c <<'EOF'
#include <scree/scree.h>
int main(void) {
    scree_job *job = scree_job_create(MPI_COMM_NULL);
    scree_job_add_argument(job, "run.h5");
    int wrong = scree_job_run(job, "info") != SCREE_OK || scree_job_number(job, "rows") != 300;
    scree_job_free(job);
    return wrong;
}
EOF
read -ra flags < <(PKG_CONFIG_PATH=$(echo "$PWD"/prefix/lib*/pkgconfig) pkg-config --cflags --libs scree)
compiler=$(sed -n 's/^CMAKE_C_COMPILER:[A-Z]*=//p' "$SCREE_BUILD/CMakeCache.txt")
wrapper=$(sed -n 's/^MPI_C_COMPILER:[A-Z]*=//p' "$SCREE_BUILD/CMakeCache.txt")
"$compiler" user.c "${flags[@]}" -o user
./user
cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(scree 0.1 REQUIRED)
add_executable(user user.c)
target_link_libraries(user scree::scree)
EOF
cmake -S . -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" -DCMAKE_C_COMPILER="$compiler" -DMPI_C_COMPILER="$wrapper" >/dev/null
cmake --build build >/dev/null
build/user
