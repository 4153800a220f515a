import unittest

from words import count_words


class CountWords(unittest.TestCase):
    def test_counts_each_word(self):
        self.assertEqual(count_words("to be or not to be"), {"to": 2, "be": 2, "or": 1, "not": 1})

    def test_ignores_case(self):
        self.assertEqual(count_words("Loop loop LOOP"), {"loop": 3})

    def test_counts_whole_words_only(self):
        self.assertEqual(count_words("a banana"), {"a": 1, "banana": 1})

    def test_empty_text_has_no_words(self):
        self.assertEqual(count_words(""), {})
