# shellcheck shell=bash
# Any model with any optimizer, stopped mid-epoch and continued on other numbers of ranks.
# shellcheck source=tests/cluster/common.sh
source "$SCREE_SOURCE/tests/cluster/common.sh"

# choose MODEL OPTIMIZER [OPTION...]: sets $run to the arguments of a run of a few updates.
# $ROWS and $FEATURES change the size of its data.
choose() {
    local model=$1 optimizer=$2 kind=$1 features=6
    shift 2
    case $model in
    linear | logistic | softmax | poisson) run=(--model "$model" --l2 1e-3) ;;
    lasso) kind=linear run=(--l1 1e-2) ;;
    sparse) features=300 run=(--l2 1e-3) ;;
    mlp) run=(--model mlp --hidden "9,5" --activation tanh) ;;
    mlp-classes) run=(--model mlp --hidden 7 --loss cross-entropy --validation 0.2) ;;
    curve) features=1 run=(--formula 'y = a*exp(-b*x) + c' --init "a=9,b=9,c=3") ;;
    function) run=(--objective '(1-a)^2 + 100*(b-a^2)^2' --init "a=-1.2,b=1") ;;
    esac
    if [[ $model == function ]]; then
        run=(minimize "${run[@]}")
    else
        local rows=${ROWS:-2503} features=${FEATURES:-$features}
        local data=$kind-$rows-$features.h5
        [[ -e $data ]] || scree synth "$kind" --rows "$rows" --features "$features" -o "$data" --quiet >/dev/null
        run=(train "$data" "${run[@]}")
        case $optimizer in
        sgd | momentum | nesterov | adagrad | rmsprop | adam | adamw | soap) run+=(--batch 500) ;;
        esac
    fi
    run+=(--optimizer "$optimizer" --steps 9 "$@")
    echo "${run[*]}"
}

# A solver may converge before a stop, or end short of its tolerance at the last step.
advance() {
    local status=0
    "$@" >out 2>err || status=$?
    [[ $status =~ ^(0|3|75)$ ]] || die "'$*' exited with $status: $(cat out err)"
}

# check_reproducible MODEL OPTIMIZER [OPTION...]: the same bits, whatever ranks and threads took part.
check_reproducible() {
    choose "$@" --reproducible
    rm -f whole.h5 parts.h5*
    advance scree "${run[@]}" -o whole.h5 --threads 1
    advance on 3 "${run[@]}" -o parts.h5 --stop-after 1 --threads 2
    advance scree "${run[@]}" -o parts.h5 --resume --stop-after 1 --threads 3
    advance on 2 "${run[@]}" -o parts.h5 --resume --threads 1
    same_run whole.h5 parts.h5
}

# check_elastic MODEL OPTIMIZER [OPTION...]: without --reproducible, the same but for rounding.
check_elastic() {
    local tolerance=1e-9
    # Finite differences magnify rounding. So does each Newton step on a network, without limit at
    # a kink or where the curvature is singular.
    case $1:$2 in
    mlp*:fd | mlp*:newton | mlp*:gauss-newton | mlp*:lm)
        tolerance=1e-6
        set -- "$@" --steps 3 --activation tanh --l2 1e-2 --no-bias
        ;;
    *:fd) tolerance=1e-6 ;;
    mlp-classes:newton-cg | sparse:soap) tolerance=1e-6 ;; # their curvature is singular too
    esac
    choose "$@" --precision f64
    rm -f whole.h5 parts.h5*
    advance scree "${run[@]}" -o whole.h5
    advance on 3 "${run[@]}" -o parts.h5 --stop-after 2
    advance scree "${run[@]}" -o parts.h5 --resume
    same_run whole.h5 parts.h5 $tolerance
}

# check_unchanged MODEL OPTIMIZER [OPTION...]: on the same ranks and threads, always the same bits.
check_unchanged() {
    choose "$@" --threads 2
    rm -f whole.h5 parts.h5*
    advance on 2 "${run[@]}" -o whole.h5
    advance on 2 "${run[@]}" -o parts.h5 --stop-after 2
    advance on 2 "${run[@]}" -o parts.h5 --resume
    same_run whole.h5 parts.h5
}

# check_signalled MODEL OPTIMIZER [OPTION...]: the same bits after signals at seeded moments, which
# fall inside line searches and long passes too.
check_signalled() {
    local launch ranks
    choose "$@" --reproducible
    rm -f whole.h5 parts.h5*
    advance scree "${run[@]}" -o whole.h5
    local milliseconds
    milliseconds=$(field whole.h5 '.seconds.train * 400 | ceil')
    RANDOM=1
    for launch in 1 2 3 4; do
        ranks=$((launch % 3 + 1))
        ((launch == 1)) || [[ $(field parts.h5 .status) == interrupted ]] || break
        SCREE=$RANK start job.log on $ranks "${run[@]}" -o parts.h5 --resume
        sleep "$((RANDOM % milliseconds))e-3"
        kill -USR1 "$(<"pid.$((RANDOM % ranks))")" 2>/dev/null || true
        advance wait "$job"
    done
    advance scree "${run[@]}" -o parts.h5 --resume
    same_run whole.h5 parts.h5
}

# attempt CHECK...: goes on after a failure, and counts it in $failures.
failures=0
attempt() {
    "$@" &
    wait $! || failures=$((failures + 1))
}
