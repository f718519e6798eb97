// Arguments past the registers, the corners of padding, and the standard stream.
#include <stdio.h>
_Thread_local int letter = 'a';
volatile double huge = __builtin_inf(), none = __builtin_nan("");

int main(void) {
    printf("%d %d %d %d %d %d %s %ld %c\n", 1, 2, 3, 4, 5, -6, "seven", -8L, '9');
    printf("%d %d %d %d %d %d %f %d\n", 1, 2, 3, 4, 5, 6, 7.5, 8);
    printf("%f %f %f %f %f %f %f %f %f %d %.f\n", 1., 2., 3., 4., 5., 6., 7., 8., 9., 10, 11.5);
    printf("%f|%f|%08f|%08.2f|%-9.1lf|\n", none, -none, -huge, -1.5, huge);
    printf("%0-5d|%-05d|%300x|%05d|%3c|%-4s|%zu|100%%|é\n", 3, 4, 255, -42, 'a', "ß", sizeof(long));
    // What `putchar` becomes when it is optimized.
    putc(letter++, stdout);
    fputc(letter, stdout);
    return fflush(stdout);
}
