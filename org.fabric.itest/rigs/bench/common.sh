# What the benchmarks in this folder and in ../coll share. It is sourced.
export LC_ALL=C
here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../../..")
jdk=${JAVA_HOME:+$JAVA_HOME/bin/}
readonly PACKAGE=org.fabric.itest.bench
readonly JVM_OPTIONS=(--enable-native-access=ALL-UNNAMED -Dorg.slf4j.simpleLogger.defaultLogLevel=warn)
# The heap is touched beforehand, or the first pass through it would measure page faults.
readonly G1_OPTIONS=(-XX:+UseG1GC -Xms512m -Xmx512m -XX:+AlwaysPreTouch)

while getopts n:c:h option; do
    case $option in
        n) repeats=$OPTARG ;;
        c) cpus=$OPTARG ;;
        *) sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2 ;;
    esac
done
shift $((OPTIND - 1))

if [[ ! ${CLASSPATH:-} ]]; then
    (cd "$root" && mvn -q -B -Dquick -pl org.fabric.itest -am test-compile \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath -Dmdep.outputFile=target/classpath) >&2
    export CLASSPATH=$root/org.fabric.itest/target/test-classes:$(<"$root/org.fabric.itest/target/classpath")
fi
job=$(mktemp -d)
trap 'rm -rf "$job"' EXIT
mkfifo "$job/pipe"
: >"$job/results"

# Runs the script's function `side` twice, with each process's output as the other's input.
pair() { # LEADER_CPU FOLLOWER_CPU NAME
    : >"$job/line"
    side "$1" "$3" lead <"$job/pipe" 2>>"$job/results" | side "$2" "$3" follow >"$job/pipe" ||
        { cat "$job/results" >&2; return 1; }
}

# An awk function: the median of values[key, 1] to values[key, n].
readonly MEDIAN='
    function median(values, key, n,    i, j, sorted) {
        for (i = 1; i <= n; i++) {
            for (j = i; j > 1 && sorted[j - 1] > values[key, i]; j--) sorted[j] = sorted[j - 1]
            sorted[j] = values[key, i]
        }
        return (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
    }'
