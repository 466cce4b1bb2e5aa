"""Parse, copy and print modules of the standard library: deep recursion in Python code."""
import argparse
import ast
import copy
import difflib
import inspect
import typing

total = 0
for turn in range(2):
    for module in (argparse, ast, difflib, inspect, typing):
        total += len(ast.unparse(copy.deepcopy(ast.parse(inspect.getsource(module)))))
print(total)
