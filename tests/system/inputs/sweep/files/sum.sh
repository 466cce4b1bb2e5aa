#!/bin/sh
n=0
while [ $n -lt 99 ]; do n=$((n + 1)); done
echo "$n"
