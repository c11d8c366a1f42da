/* Checks the exported model on this core, then names the species of one penguin. */
#include <math.h>

#include "board.h"
#include "penguins.h"

long penguins_self_test(void);

int main(void)
{
    float x[PENGUINS_FEATURE_COUNT];
    char name[PENGUINS_CLASS_NAME_SIZE];

    board_print(penguins_self_test() == 0 ? "self-test passed\n" : "self-test FAILED\n");

    x[PENGUINS_FEATURE_ISLAND] = PENGUINS_CATEGORY_ISLAND_BISCOE;
    x[PENGUINS_FEATURE_BILL_LENGTH_MM] = 47.5f;
    x[PENGUINS_FEATURE_BILL_DEPTH_MM] = 15.0f;
    x[PENGUINS_FEATURE_FLIPPER_LENGTH_MM] = 218.0f;
    x[PENGUINS_FEATURE_BODY_MASS_G] = NAN; /* not weighed */
    x[PENGUINS_FEATURE_SEX] = PENGUINS_CATEGORY_SEX_FEMALE;
    x[PENGUINS_FEATURE_YEAR] = 2009.0f;

    board_print(penguins_class_name(penguins_predict(x), name));
    board_print("\n");
    board_stop();
    return 0;
}
