// One function that is worth compiling.
function spin(count) {
    let sum = 0;
    for (let i = 0; i < count; i++)
        sum = (sum + i) % 1000003;
    return sum;
}

let total = 0;
for (let i = 0; i < 5000; i++)
    total += spin(10000);
console.log(total);
