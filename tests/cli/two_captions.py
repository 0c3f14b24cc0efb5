"""A true and a false caption of the coffee photo, as COCO's JSON and as a table."""

TRUE, FALSE = "A cup and a spoon.", "A cup and a zebra."
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
    "annotations": [{"image_id": 1, "caption": TRUE}, {"image_id": 2, "caption": FALSE}],
}
TABLE = f"file_name,caption\na.jpg,{TRUE}\nb.jpg,{FALSE}\n"
