%%
sum: 'n' | sum '+' 'n';
