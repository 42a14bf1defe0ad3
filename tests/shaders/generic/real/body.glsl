#pragma once
struct Body { uint id; T mass; T_VEC2 place; };
