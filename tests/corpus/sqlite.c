// Runs a script on a new database in each round, and prints every row. Usage: sqlite ROUNDS SCRIPT
#include "sqlite3.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(int argc, char **argv) {
  static char script[1 << 16];
  FILE *file = fopen(argv[2], "r");
  if (!file || !fread(script, 1, sizeof script - 1, file)) return 1;
  for (int round = 0; round < atoi(argv[1]); round++) {
    sqlite3 *db;
    // An empty name is a temporary file, so the pager spills to disk.
    if (sqlite3_open("", &db) || sqlite3_exec(db, script, print_row, NULL, NULL)) {
      fprintf(stderr, "%s\n", sqlite3_errmsg(db));
      return 1;
    }
    const char *const refused[] = {"SELECT FROM", "SELECT nothing_here FROM item", "INSERT INTO customer(id) VALUES (1)",
                                   "INSERT INTO sale(customer, item, count) VALUES (-5, 1, 1)", "SELECT abs(1 << 63)"};
    for (int i = 0; i < 5; i++) {
      int status = sqlite3_exec(db, refused[i], print_row, NULL, NULL);
      printf("%d %s\n", status, sqlite3_errmsg(db));
    }
    sqlite3_close(db);
  }
}
