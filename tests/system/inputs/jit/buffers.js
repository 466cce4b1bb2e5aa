// Holds native memory, from functions that are first interpreted and later compiled.
const kept = [];

function hoard() {
    kept.push(new ArrayBuffer(5003));
}

function serve() {
    for (let round = 0; round < 600; round++) hoard();
}

serve();
console.log(process.pid);
process.reallyExit(0);
