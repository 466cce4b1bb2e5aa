%%
[0-9]+ return 1;
