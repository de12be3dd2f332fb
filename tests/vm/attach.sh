#!/bin/sh
# The first process of the machine that scripts/test-aarch64-vm starts. It has only busybox.

/bin/busybox --install -s /bin
mount -t proc none /proc
mount -t devtmpfs none /dev
chmod 1777 /tmp
cd /tmp || exit
mkdir /etc
echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
export HOME=/tmp/root
failures=0

# check NAME [ARGUMENT]...: runs the function of that name.
check() {
    if "$@" >log 2>&1; then
        echo "ok $*"
    else
        echo "FAILED $*"
        cat log
        failures=$((failures + 1))
    fi
    exec 3>&- 4<&-
}

# start COMMAND...: leaves its pid in $pid once it is ready. Descriptor 3 writes to it, and 4 reads.
start() {
    rm -f input output
    mkfifo input output
    "$@" <input >output &
    pid=$!
    exec 3>input 4<output
    read -r _ <&4
}

tell() {
    for command; do
        echo "$command" >&3
        read -r _ <&4 || return
    done
}

attach_twice() {
    gprofctl attach "$pid" && gprofctl detach "$pid" && gprofctl attach "$pid" && gprofctl detach "$pid"
}

is_sampled() {
    start service
    tell "crunch 0.3" && gprofctl attach "$pid" && tell "thread worker grind 0.3" "fork grind 0.3" &&
        gprofctl export --format folded | tee stacks && grep 'thread_main;obey;grind' stacks &&
        grep 'main;obey.*;grind' stacks && ! grep crunch stacks
}

# The vDSO lies within the loader's addresses here.
tells_vdso_from_loader() {
    start spinners in_vdso
    gprofctl attach "$pid" && gprofctl flat --for 2s --by module | tee modules
    kill "$pid" && grep linux-vdso modules && ! grep -e ld-linux -e unknown modules
}

is_counted() {
    start service-pg
    tell "ping 5" && gprofctl attach "$pid" && tell "ping 1234" && gprofctl flat | grep '1,*234 .*ping'
}

spins_unharmed() {
    start spinners "$1"
    attach_twice
    attached=$?
    kill "$pid" && wait "$pid" && return $attached
}

# The emulator is so slow that attach may find no safe moment in time.
spins_unharmed_even_if_refused() {
    start spinners "$1"
    attach_twice 2>refusal || grep "no safe moment" refusal
    attached=$?
    kill "$pid" && wait "$pid" && return $attached
}

waits_unharmed() {
    start waiters "$1"
    sleep 0.2
    attach_twice && kill -0 "$pid" || return
    exec 3>&-
    case $1 in in_sig*) kill -USR1 "$pid" ;; esac
    wait "$pid"
}

# is_refused_by_yama SETTING USER CURE
is_refused_by_yama() {
    echo "$1" >/proc/sys/kernel/yama/ptrace_scope
    start su "$2" -c 'exec service'
    su "$2" -c "HOME=/tmp/$2 gprofctl attach $pid" 2>refusal
    status=$?
    cat refusal
    [ $status = 1 ] && grep -q "ptrace_scope.*$3" refusal && tell "ping 1"
}

check is_sampled
check tells_vdso_from_loader
check is_counted
for scene in in_dlerror in_fork in_stdio in_no_call in_memset; do
    check spins_unharmed $scene
done
for scene in in_malloc in_malloc_on_threads in_handlers; do
    check spins_unharmed_even_if_refused $scene
done
for scene in in_read in_poll in_epoll_wait above_a_handler in_sigsuspend in_sigwaitinfo; do
    check waits_unharmed $scene
done
check is_refused_by_yama 1 user sudo
check is_refused_by_yama 2 user sudo
echo 'root:x:0:0::/tmp:/bin/sh' >>/etc/passwd
check is_refused_by_yama 3 root "gprofctl run"

[ $failures = 0 ] && echo "all passed"
poweroff -f
