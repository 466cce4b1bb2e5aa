// Loop nests for GCC's polyhedral optimiser, which recurses through an integer set library.
#define N 200
double a[N][N], b[N][N], c[N][N], cube[N][N][N];

void relax(int n, int steps) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i][j] = a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1];
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1];
    }
}

void eliminate(int n) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                a[i][j] -= a[i][k] * a[k][j];
            a[i][j] /= a[j][j];
        }
        for (int j = i; j < n; j++)
            for (int k = 0; k < i; k++)
                a[i][j] -= a[i][k] * a[k][j];
    }
}

void smooth(void) {
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            for (int k = 1; k < N - 1; k++)
                cube[i][j][k] = cube[i - 1][j][k + 1] + cube[i][j - 1][k] + c[j][k];
}

void multiply(int n, int m) {
    for (int r = 0; r < m; r++)
        for (int i = 0; i < n; i++)
            for (int j = i; j < n; j++) {
                c[i][j] = 0;
                for (int k = i; k <= j; k++)
                    c[i][j] += cube[r][i][k] * b[k][j];
                cube[r][j][i] = c[i][j];
            }
}
