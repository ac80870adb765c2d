// SPDX-License-Identifier: GPL-2.0
// Of ten calls of shop::Cart::add(), every other one ends in an exception.
#include <cstdio>
#include <stdexcept>
#include <string>

#define WHOLE __attribute((noipa))

namespace shop {
struct Cart {
	int add(int count);
};

WHOLE int Cart::add(int count)
{
	std::string name(100, 'x');

	if (count % 2)
		throw std::runtime_error(name);
	return name.size();
}

WHOLE int price(int cents) { return cents + 1; }
WHOLE int price(double euros) { return euros * 100; }
WHOLE std::string label(int size) { return std::string(size, 'x'); }
template <typename T> WHOLE T twice(T value) { return value * 2; }
WHOLE int show(const char *text) { return puts(text); }
}

int main()
{
	int caught = shop::twice(0);

	for (int i = 0; i < 10; i++) {
		try {
			shop::Cart().add(i);
		} catch (const std::exception &) {
			caught++;
		}
	}
	printf("caught %d\n", caught);
}
