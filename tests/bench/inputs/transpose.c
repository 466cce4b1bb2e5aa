// One small loop nest: a short run of GCC's polyhedral optimiser, which still has very many stacks.
#define N 200
double a[N][N], b[N][N], c[N][N];

void transpose_and_multiply(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            b[j][i] = a[i][j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[k][j];
}
