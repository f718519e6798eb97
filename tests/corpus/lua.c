// Runs a script, which gets the number of rounds as its argument. Usage: lua ROUNDS SCRIPT
#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
#include <stdlib.h>

int main(int argc, char **argv) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  if (luaL_loadfile(L, argv[2]) || (lua_pushinteger(L, atoi(argv[1])), lua_pcall(L, 1, 0, 0))) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    return 1;
  }
  lua_close(L);
}
