# A short run: associative arrays of small strings.
BEGIN {
    for (i = 0; i < 180000; i++) {
        split(sprintf("%d %x w%d", i % 977, i, i * 7919 % 30011), words)
        seen[words[3]] = seen[words[3]] toupper(words[2])
    }
    for (word in seen) total += length(seen[word])
    print total
}
