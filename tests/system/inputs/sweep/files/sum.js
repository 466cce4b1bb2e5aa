var a = []; for (var n = 0; n < 9999; n++) a.push("x" + n); print(a.join().length);
