add eax, ebx
ret
