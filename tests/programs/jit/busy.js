// Keeps node busy with its own code, built-in functions and regular expressions for some seconds.
function hotLoop(count) {
    const groups = new Map();
    for (let i = 0; i < count; i++) {
        const key = `key${i % 997}`.replace(/y(\d)/, "$1");
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key).push({ value: (i * 7919) % 10007 });
    }
    let sum = 0;
    for (const group of groups.values())
        sum += JSON.stringify(group.sort((a, b) => a.value - b.value)).length;
    return sum;
}

for (const end = Date.now() + process.argv[2] * 1000; Date.now() < end;) hotLoop(20000);
